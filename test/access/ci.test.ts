import { describe, expect, test } from "vitest";
import { CLIENTS, createProject, HOST, useModule } from "../../testkit/clients.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createWarmWorld } from "../support/warm.ts";
import { ADMIN_TOKEN, apiOf, moduleFolder, serveAtKnownUrl, TOKEN_VARIABLE } from "./support.ts";

async function setUp() {
  const world = await createWarmWorld({ env: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const server = await serveAtKnownUrl(world);
  const api = apiOf(server.url);
  await api.admin("PUT", "namespaces/platform");
  for (const name of ["dns", "billing"]) await api.publish(ADMIN_TOKEN, `platform/${name}/aws`);
  return { world, server, api };
}

async function refusal(answer: Promise<Response>) {
  const response = await answer;
  return `${response.status} ${(await response.json()).errors}`;
}

describe.skipIf(lacks("tofu", "terraform"))("a GitLab job's token", () => {
  test("publishes its project's module, and reads from an allowed second project but not a third", async () => {
    const [{ world, server, api }, gitLab] = await Promise.all([setUp(), startIssuer()]);
    const job = ["trust", "add", "gitlab-ci", "--issuer", `${gitLab.url}/`, "--project", "Platform/Network"];
    await world.ok(...job, "--ref", "refs/tags/v*", "--scope", "publish", "--package", "platform/network/aws");
    await world.ok(...job, "--scope", "read", "--package", "platform/dns/aws");
    const token = await gitLab.gitLabToken("platform/network", server.url);

    const args = ["publish", "module", moduleFolder(), "--address", "platform/network/aws", "--version", "v1.0.0"];
    const published = await world.run([...args, "--registry", server.url], { env: { TOFU_REGISTRY_TOKEN: token } });
    expect(published.code, published.output).toBe(0);
    expect((await world.ok("log", "platform/network/aws")).lines[0].actor).toMatch(/^gitlab:platform\/network#\d+$/);
    expect(await refusal(api.publish(token, "platform/dns/aws", "2.0.0"))).toMatch(
      /^403 .*may not publish platform\/dns\/aws/,
    );

    for (const client of CLIENTS) {
      const init = (name: string) =>
        createProject(client, useModule(`${HOST}/platform/${name}/aws`), {
          registryUrl: server.url,
          env: { [TOKEN_VARIABLE]: token },
        }).init();
      const [own, second, third] = await Promise.all(["network", "dns", "billing"].map(init));
      expect([own.code, second.code, third.code], second.output).toEqual([0, 0, 1]);
      expect(third.output).toContain("Module not found");
    }
    expect(server.output()).not.toContain(token);
  });
});

test("GitLab rules go by group, ref and protection, and a recycled path inherits nothing", async () => {
  const [{ server, api }, gitLab, stranger] = await Promise.all([setUp(), startIssuer(), startIssuer()]);
  const rule = { source: "gitlab-ci", issuer: gitLab.url, targets: ["platform"] };
  await api.admin("POST", "rules", { ...rule, kind: "group", name: "apps", scope: "read" });
  const { id } = await api.admin("POST", "rules", {
    ...rule,
    kind: "project",
    name: "infra/modules",
    scope: "publish",
    protected: true,
  });
  const tokenOf = (project: string, claims = {}) => gitLab.gitLabToken(project, server.url, claims);
  const reads = async (token: Promise<string>) => (await api.read(await token, "platform/dns/aws")).status;
  const publishes = async (claims = {}) =>
    (await api.publish(await tokenOf("infra/modules", claims), "platform/vpc/aws")).status;

  expect(await reads(tokenOf("apps/shop"))).toBe(200);
  expect(await reads(tokenOf("apps/europe/shop"))).toBe(200);
  expect(await reads(tokenOf("apps-two/shop"))).toBe(404);
  expect(await reads(tokenOf("other/apps/shop"))).toBe(404);
  expect(await reads(tokenOf("apps/shop", { namespace_id: "999999" }))).toBe(404);
  expect(await reads(stranger.gitLabToken("apps/shop", server.url))).toBe(404);
  expect(await reads(stranger.gitLabToken("apps/shop", server.url, { iss: gitLab.url }))).toBe(401);
  expect(await reads(tokenOf("apps/shop", { exp: 1 }))).toBe(401);
  expect(await reads(tokenOf("apps/shop", { project_path: undefined }))).toBe(401);
  const elsewhere = await tokenOf("apps/shop", { aud: "https://vault.example.com" });
  expect(await refusal(api.read(elsewhere, "platform/dns/aws"))).toContain(`audience=${server.url}`);
  expect(await refusal(api.publish("glcbt-a-job-token", "platform/vpc/aws"))).toMatch(/^401 .*not CI_JOB_TOKEN/);

  expect(await publishes({ ref_protected: "false" })).toBe(403);
  expect(await publishes({ pipeline_source: "merge_request_event" })).toBe(403);
  for (const child of [{ job_project_id: "999999" }, { ref_path: "refs/merge-requests/1/head" }])
    expect(await publishes({ pipeline_source: "parent_pipeline", ...child })).toBe(403);
  expect(await publishes()).toBe(201);
  expect(await publishes({ project_id: "999999", job_project_id: "999999" })).toBe(403);
  expect(await publishes()).toBe(200);
  await api.admin("DELETE", `rules/${id}`);
  expect(await publishes()).toBe(403);
});

test("a GitHub Actions job publishes from a tag with no secret, and reads only what it is allowed", async () => {
  const { world, server, api } = await setUp();
  const [network, shop] = ["acme/network", "acme/shop"].map((name) => world.github.createRepo(name));
  const project = { source: "github-actions", kind: "project", name: "https://github.com/Acme/Network.git" };
  await api.admin("POST", "rules", {
    ...project,
    ref: "refs/tags/v*",
    scope: "publish",
    targets: ["platform/network/aws"],
  });
  await api.admin("POST", "rules", {
    ...project,
    kind: "group",
    name: "acme",
    scope: "read",
    targets: ["platform/dns/aws"],
  });
  await api.admin("POST", "rules", { ...project, name: "acme/shop", scope: "publish", targets: ["platform/shop/aws"] });

  const tokenOf = (repo = network, claims = {}) => world.github.actionsToken(repo, server.url, claims);
  expect((await api.publish(await tokenOf(), "platform/network/aws")).status).toBe(201);
  const reads = async (name: string, token = tokenOf()) => (await api.read(await token, `platform/${name}/aws`)).status;
  expect([await reads("network"), await reads("dns"), await reads("billing")]).toEqual([200, 200, 404]);
  expect([await reads("network", tokenOf(shop)), await reads("dns", tokenOf(shop))]).toEqual([404, 200]);
  expect(await reads("dns", tokenOf(shop, { repository_owner_id: "999999" }))).toBe(404);

  const fromBranch = await tokenOf(network, { ref: "refs/heads/v1" });
  expect(await refusal(api.publish(fromBranch, "platform/network/aws", "2.0.0"))).toMatch(
    /^403 .*runs on refs\/heads\/v1/,
  );
  const fromProposal = await tokenOf(shop, { ref: "refs/heads/main", event_name: "pull_request_target" });
  expect(await refusal(api.publish(fromProposal, "platform/shop/aws"))).toMatch(/^403 .*pull or merge request/);
  expect((await api.publish(await tokenOf(shop), "platform/shop/aws")).status).toBe(201);
});
