// @module-tag quick
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocalDocs, namedLocalDocs } from "../../node/publish/docs-folder.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { folderWith } from "../../testkit/files.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { registryInProcess } from "../support/registry.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, startRegistry, uploader } from "./support.ts";

const DOCS = { "README.md": "All about clouds", "docs/resources/rain.md": "It pours" };
const PAGE = "/providers/acme/cloud/1.0.0/docs/resources/rain";
const release = (version = "1.0.0") => providerAssets({ repository: "terraform-provider-cloud", version });

test.each([
  ["beside dist", "dist", DOCS, ["README.md", "docs/resources/rain.md"]],
  ["above it", "build/out/dist", DOCS, ["README.md", "docs/resources/rain.md"]],
  [
    "in the fuller folder",
    "dist",
    { "docs/index.md": "", "website/docs/r/a.md": "", "website/docs/d/a.md": "" },
    ["website/docs/d/a.md", "website/docs/r/a.md"],
  ],
  [
    "without notes, drafts and what git ignores",
    "dist",
    {
      "docs/index.md": "",
      "docs/releasing.markdown": "",
      "docs/guides/.draft.md": "",
      "docs/guides/mine.md": "",
      "docs/keys.txt": "",
      "docs/cdktf/r/a.markdown": "",
      ".gitignore": "mine.md",
      "go.mod": "",
    },
    ["docs/index.md"],
  ],
  ["not in the monorepo around the provider", "cloud/dist", { ...DOCS, "cloud/go.mod": "" }, []],
  ["not in another kind of project", "downloads/dist", { "README.md": "Plans", "docs/index.md": "Plans" }, []],
  ["not beside a release that was downloaded", "dist", { "README.md": "Plans", "docs/guides/on-call.md": "" }, []],
  ["not in another Go project around it", "tools/dist", { "go.mod": "", "README.md": "", "docs/index.md": "" }, []],
])("a provider's docs are found %s", async (_, dist, files, paths) => {
  const folder = folderWith({ ...files, ".git/HEAD": "", [`${dist}/notes.md`]: "" });
  expect((await findLocalDocs(join(folder, dist)))?.paths ?? []).toEqual(paths);
});

test("a named folder may be the docs folder itself, and no link is followed", async () => {
  const folder = folderWith({ "site/resources/rain.md": "", "site/README.md": "Notes", "secret/plan.md": "" });
  symlinkSync("../secret", join(folder, "site/guides"));
  symlinkSync("../secret/plan.md", join(folder, "site/index.md"));
  expect((await namedLocalDocs(join(folder, "site"))).paths).toEqual(["docs/resources/rain.md"]);
  await expect(namedLocalDocs(join(folder, "secret"))).rejects.toThrow("has no docs");
  await expect(namedLocalDocs(join(folder, "none"))).rejects.toThrow("is no folder");
});

test("the API adds docs once, keeps only what it shows, and reads a zip's until then", async () => {
  const { request, app, ports } = await registryInProcess({ variables: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const { put, provider, module } = uploader((path, init) =>
    request(path, {
      ...init,
      headers: { ...init.headers, "content-length": `${Buffer.byteLength(init.body as string)}` },
    }),
  );
  const text = async (path: string) => (await request(path)).text();
  const send = async (files: Record<string, string>, version = "1.0.0") =>
    put(`providers/acme/cloud/${version}/docs`, await tarGz(files));
  const name = "terraform-provider-cloud_1.0.0_linux_amd64.zip";
  const zip = zipOf({ "terraform-provider-cloud_v1.0.0": "program", "README.md": "From the zip" });
  const sums = { "terraform-provider-cloud_1.0.0_SHA256SUMS": `${sha256(zip)}  ${name}\n` };
  const published = await provider("acme/cloud", "1.0.0", { [name]: zip, ...sums });
  expect(published.status, published.text).toBe(201);
  expect(await text("/providers/acme/cloud")).toContain("From the zip");
  expect(await text("/providers/acme/cloud/1.0.0/docs")).toContain("uploaded without them");

  const archive = await tarGz(DOCS);
  for (const bad of ["text", archive.subarray(0, -30), await tarGz({ "main.go": "" })])
    expect(await put("providers/acme/cloud/1.0.0/docs", bad)).toMatchObject({
      status: 422,
      text: expect.stringContaining("Send a tar.gz"),
    });
  expect((await send(DOCS, "2.0.0")).status).toBe(404);
  expect((await send({ "README.md": "Only this" })).status).toBe(201);
  expect((await send({ ...DOCS, ".env": "secret", "docs/releasing.markdown": "secret" })).status).toBe(201);
  expect((await send(DOCS)).status).toBe(200);
  expect(await send({ "docs/index.md": "Other" })).toMatchObject({
    status: 409,
    text: expect.stringContaining("never change"),
  });
  expect(await text("/api/v1/search?q=cloud_rain")).toContain("docs/resources/rain");
  expect([await text(PAGE), await text("/providers/acme/cloud")].join()).toMatch(/It pours.*All about clouds/s);

  // What is derived from them can be lost.
  const { manifest = "" } = (await app.partitions.public.docs.get({ address: "acme/cloud", version: "1.0.0" })) ?? {};
  await ports.blobs.remove(manifest);
  expect(await text(PAGE)).toContain("It pours");

  await module("acme/net/aws", "1.0.0", { "main.tf": "", "README.md": "A network" });
  expect(await text("/modules/acme/net/aws")).toContain("A network");
});

test("publish sends the docs, which are kept, approved, made private and deleted with their version", async () => {
  const { world, server, publish, stateFiles } = await startRegistry();
  const project = folderWith(DOCS);
  const token = (await world.ok("token", "create", "ci", "--scope", "publish", "--namespace", "acme")).stdout.trim();
  async function run(version: string, ...flags: string[]) {
    folderWith(release(version), join(project, `dist-${version}`));
    const args = ["provider", `dist-${version}`, "--namespace", "acme", ...flags];
    return publish(args, { cwd: project, env: { TOFU_REGISTRY_TOKEN: token } });
  }
  const text = async (path: string, init?: RequestInit) => (await server.get(path, init)).text();
  const hashOf = (version: string) =>
    keptHash(world.file("acme/cloud").versions.find((entry) => entry.version === version).kept_docs);
  await run("0.9.0", "--no-docs");
  await run("1.0.0", "--no-docs");
  expect(await text(PAGE)).toContain("uploaded without them");
  expect((await run("1.0.0")).text).toMatch(/Added its docs: 2 files.*already published/s);
  expect(await text(PAGE)).toContain("It pours");

  const hash = hashOf("1.0.0");
  rmSync(join(world.data, ".registry/blobs/sha256", hash.slice(0, 2), hash));
  expect((await world.run(["verify"])).output).toContain("uploaded docs");
  expect(await server.versions("acme/cloud")).toContain("1.0.0");
  expect((await run("1.0.0")).text).toContain("Added its docs");
  await world.ok("verify");

  await world.ok("approval", "require", "acme");
  expect(await run("0.9.0")).toMatchObject({ code: 0, text: expect.stringMatching(/not added.*needs approval/) });
  expect((await run("0.9.0", "--docs-dir", "docs")).code).toBe(1);
  folderWith({ "docs/index.md": "Not yet approved" }, project);
  expect((await run("1.1.0")).text).toContain("Added its docs: 3 files");
  expect((await server.get(`/v1/files/${hashOf("1.1.0")}/docs.tar.gz`)).status).toBe(404);
  expect(await text("/providers/acme/cloud/1.1.0/docs")).not.toContain("Not yet approved");

  await world.ok("private", "add", "acme", "--move");
  expect(stateFiles("blobs")).not.toContain(hash);
  await eventually(async () =>
    expect(await text(PAGE, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).toContain("It pours"),
  );
  expect(stateFiles("")).toContain(hash);
  await world.ok("delete", "acme/cloud", "1.0.0", "--reason", "Leaked.", "--yes");
  expect(stateFiles("")).not.toContain(hash);
});
