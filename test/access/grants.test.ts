// @module-tag quick
import { join } from "node:path";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { administers } from "../../registry/domain/access/grants.ts";
import { ownTargets } from "../../registry/domain/access/own-package.ts";
import { matchesTarget, startsOf } from "../../registry/domain/access/patterns.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { createWarmWorld } from "../support/warm.ts";
import { ADMIN_TOKEN, apiOf, serveAtKnownUrl } from "./support.ts";

const words = (line: string) => line.split(" ");
const grant = (scope: string, ...targets: string[]) => ({ scope, targets });

test("each --scope takes the targets that follow it, and an unclear order is refused", async () => {
  const world = await createWarmWorld();
  for (const command of ["token create ci", "trust add oidc --group dev"]) {
    const run = (flags: string, env = {}) => world.run(words(`${command} ${flags}`), { env });
    for (const flags of [
      "--scope read --scope publish --namespace a",
      "--scope read --namespace a --scope publish",
      "--namespace a --scope read --namespace b --scope publish",
      "--namespace c --scope read --namespace a --scope publish --namespace b",
    ]) {
      expect(await run(flags), flags).toMatchObject({ code: 2, output: expect.stringContaining("several --scope") });
    }
    const byVariable = await run("--scope read --package a/x --scope publish --package b/x", {
      TOFU_REGISTRY_NAMESPACE: "c",
    });
    expect(byVariable.code).toBe(2);
    await world.ok(
      ...words(`${command} --scope read --namespace a --package c/x --scope publish --namespace B,team-*`),
    );
    const [listed] = (await world.ok(words(command)[0], "list")).lines;
    expect(listed.grants).toEqual([grant("read", "a", "c/x"), grant("publish", "b", "team-*")]);
    expect(listed).not.toHaveProperty("scope");
  }
  await world.ok(...words("token create after --namespace a --scope read --namespace b"));
  await world.run(words("token create set"), { env: { TOFU_REGISTRY_SCOPE: "read", TOFU_REGISTRY_NAMESPACE: "a,b" } });
  await world.ok(...words("token create watch --scope metrics --scope read --namespace a"));
  expect((await world.ok("token", "list")).lines.slice(1)).toMatchObject([
    { name: "after", ...grant("read", "a", "b") },
    { name: "set", ...grant("read", "a", "b") },
    { name: "watch", grants: [grant("metrics", "*"), grant("read", "a")] },
  ]);
});

test("a token has each of its grants and no more, and what an earlier release stored keeps its reach", async () => {
  const [world, gitLab] = await Promise.all([
    createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } }),
    startIssuer(),
  ]);
  const created = await world.ok(
    ...words("token create ci --scope read --namespace shared --scope publish --namespace team-*"),
  );
  const database = new Database(join(world.data, ".registry/state.db"));
  const content = JSON.stringify({ kind: "token", grant: grant("publish", "shared") });
  database
    .prepare("INSERT INTO credentials VALUES (?, 'old', 'token', ?, 1, NULL, NULL)")
    .run(sha256("tfr_old"), content);
  const rule = { source: "gitlab-ci", issuer: gitLab.url, kind: "group", name: "apps", ...grant("publish", "shared") };
  database.prepare("INSERT INTO trust_rules (rule) VALUES (?)").run(JSON.stringify(rule));
  database.close();
  const { url } = await serveAtKnownUrl(world, ["--private"]);
  const api = apiOf(url);
  const publishes = async (token: string, address: string) => (await api.publish(token, address)).status;

  expect([await publishes("tfr_old", "shared/dns/aws"), await publishes("tfr_old", "team-a/dns/aws")]).toEqual([
    201, 403,
  ]);
  const token = created.stdout.trim();
  expect((await api.read(token, "shared/dns/aws")).status).toBe(200);
  const addresses = ["shared/vpc/aws", "team-a/vpc/aws", "teams/vpc/aws", "my-team-a/vpc/aws"];
  expect(await Promise.all(addresses.map((address) => publishes(token, address)))).toEqual([403, 201, 403, 403]);

  const onBranch = await gitLab.gitLabToken("apps/shop", url, {
    ref: "wip",
    ref_type: "branch",
    ref_protected: "false",
  });
  expect(await publishes(onBranch, "shared/vpc/aws")).toBe(403);
  expect(await publishes(await gitLab.gitLabToken("apps/shop", url), "shared/vpc/aws")).toBe(201);
});

test("an older server is sent nothing that it would read as more", async () => {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_TOKEN: ADMIN_TOKEN } });
  const older = await listenOn(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const rules = [{ id: 1, source: "gitlab-ci", kind: "group", name: "a", ...grant("publish", "a") }];
    if (request.url.endsWith("/closed")) response.writeHead(404).end('{"errors": ["There is no such route."]}');
    else if (request.method === "GET") response.end(JSON.stringify(request.url.endsWith("/rules") ? rules : []));
    else if (body.includes("grants"))
      response.writeHead(400).end(JSON.stringify({ errors: ['Unrecognized key: "grants"'] }));
    else response.writeHead(201).end('{"token": "tfr_new"}');
  });
  const run = (line: string) => world.run(words(`${line} --registry ${older.url}`));
  expect((await run("token create one --scope read --namespace a")).stdout).toBe("tfr_new\n");
  for (const line of [
    "token create two --scope read --namespace a --scope publish --namespace b",
    "trust add gitlab-ci --group a --scope publish --namespace a",
    "trust list",
    "sync push",
  ]) {
    expect(await run(line), line).toMatchObject({ code: 1, output: expect.stringContaining("older release") });
  }
});

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 3 });
const pathOf = (part: fc.Arbitrary<string>) =>
  fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"));

test("what is within an admin's pattern matches nothing that the pattern does not", () => {
  let within = 0;
  const pattern = textOf("a", "b", "*");
  const holds = fc.property(pattern, pathOf(pattern), pathOf(textOf("a", "b")), (own, given, target) => {
    if (!administers([grant("admin", own)], [grant("read", given)]) || !matchesTarget(given, target)) return;
    within++;
    expect(matchesTarget(own, target)).toBe(true);
  });
  fc.assert(holds, { seed: 1, numRuns: 5000 });
  expect(within).toBeGreaterThan(50);
});

test("an address that targets cover has exactly one of their starts", () => {
  const [targetList, part] = [fc.array(pathOf(textOf("a", "b", "*")), { maxLength: 4 }), textOf("a", "b")];
  let covered = 0;
  const holds = fc.property(targetList, part, part, (targets, ...parts) => {
    const address = parts.join("/");
    if (!targets.some((one) => matchesTarget(one, address))) return;
    covered++;
    expect(startsOf(targets).filter((start) => address.startsWith(start))).toHaveLength(1);
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
  expect(covered).toBeGreaterThan(50);
});

test.each([
  ["acme/terraform-aws-network", "acme", "acme/network/aws"],
  ["Acme/Terraform-Provider-X", "acme", "acme/x"],
  ["acme/network", "infra", "infra/network/*"],
  ["acme/net/vpc", "acme", "acme/net--vpc/*"],
  ["acme/net/terraform-aws-vpc", "acme", "acme/net--vpc/aws"],
  ["acme/net/terraform-provider-x", "acme", ""],
  ["acme/net--vpc", "acme", ""],
  ["acme/net.work", "acme", ""],
  ["acme/*", "acme", ""],
  ["acme/team-a/vpc", "team-*", "team-a/vpc/*"],
  ["acme/other/vpc", "team-*", ""],
  ["acme/vpc", "team-*", ""],
  ["acme/vpc", "*", "acme/vpc/*"],
  ["acme/acme/vpc", "*", ""],
  ["acme/vpc", "acme/*/aws acme/dns/google acme/vpc", "acme/vpc/aws"],
])("by a rule for the group acme, %s with the targets %s may publish '%s'", (project, targets, own) => {
  expect(ownTargets(project, "acme", words(targets)).join()).toBe(own);
});

test("no two plain paths of a group map to one package", () => {
  for (const targets of [["g"], ["*"]]) {
    const paths = new Set(fc.sample(pathOf(textOf("a", "a", "g", "-", "_", ".")), { seed: 1, numRuns: 20_000 }));
    const packages = [...paths].flatMap((path) => ownTargets(`g/${path}`, "g", targets));
    expect(packages.length).toBeGreaterThan(300);
    expect(new Set(packages).size).toBe(packages.length);
  }
});
