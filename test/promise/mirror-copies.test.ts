import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HOUR } from "../../registry/domain/time.ts";
import { lfsPointer } from "../../testkit/module-trees.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { bytesOf, from, openRegistry, startSite, UP } from "../mirror/support.ts";
import { quickWorld } from "../mirror/world.ts";

// The mirror's copy of a module may be another file than the archive of its git host.

const ARCHIVE = `/v1/mirror/${UP}/modules/acme/net/aws/1.0.0/archive.tar.gz`;

async function mirroredFromLfs() {
  const [site, world] = [await startSite(), await quickWorld()];
  const { github } = world;
  const repository = github.createRepo("acme/net");
  repository.lfsObjects.set(sha256("code"), "code");
  repository.commit({ "main.tf": "", ".gitattributes": "*.zip filter=lfs\n", "code.zip": lfsPointer("code") });
  repository.tag("v1");
  site.module("acme/net/aws", "1.0.0", `git::${github.url}/acme/net.git?ref=v1`);
  const flags = [...from(site), "--upstream-origin", `${github.url},${github.storageUrl}`];
  const registry = await openRegistry(flags);
  const answer = await registry.get(ARCHIVE);
  expect(answer.status).toBe(200);
  return { world, repository, flags, registry, copy: await bytesOf(answer) };
}

test("gc removes a copy only if all of it can be had again", async () => {
  const { repository, registry, copy } = await mirroredFromLfs();
  registry.pass(HOUR);
  repository.lfsObjects.clear();
  expect(await registry.gc({ cap: 0 })).toMatchObject({ removed: [], spared: [{ size: copy.length }] });
  repository.lfsObjects.set(sha256("code"), "code");
  expect(await registry.gc({ cap: 0 })).toMatchObject({ removed: [{ size: copy.length }], spared: [] });
  expect(await bytesOf(await registry.get(ARCHIVE))).toEqual(copy);
});

test("verify --repair makes a damaged copy again", async () => {
  const { world, flags, registry, copy } = await mirroredFromLfs();
  const paths = readdirSync(registry.data, { recursive: true, encoding: "utf8" });
  const file = join(
    registry.data,
    paths.find((path) => path.endsWith(sha256(copy))),
  );
  rmSync(file);
  writeFileSync(file, "damaged");
  await world.ok("verify", "--repair", "--data", registry.data, ...flags);
  expect(readFileSync(file)).toEqual(copy);
});
