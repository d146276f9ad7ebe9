import { expect, onTestFinished, test } from "vitest";
import { startGitHub } from "../../testkit/github/index.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { createHarness, NETWORK } from "./harness.ts";

const FAR = "far/network/aws";

/** Both hosts are GitHubs, so they have the same names for their quotas. */
async function twoHosts(configured = true) {
  const other = await startGitHub({ validate: false });
  onTestFinished(() => other.close());
  const [forge, host] = [`github=${other.url}`, new URL(other.url).host];
  const env = { TOFU_REGISTRY_FORGE: forge, TOFU_REGISTRY_FORGE_TOKENS: `${host}=its-token` };
  return { other, forge, host, h: await createHarness({ env: configured ? env : {}, rotation: true }) };
}

test("each host has its own figures, and its failure shows only on its own packages", async () => {
  const { h, other, host } = await twoHosts();
  const repo = other.createRepo("far/terraform-aws-network");
  repo.commit({ "main.tf": "" });
  repo.tag("v1.0.0");
  await h.ok("add", `${other.url}/${repo.fullName}`);
  h.module().publish("1.0.0");
  other.resetRequests();
  const { hosts = [], quota } = await h.sweep();
  const [near, far] = hosts;
  expect([near?.requests, far?.requests]).toEqual([h.github.requests.length, other.requests.length]);
  expect([near?.quota, Object.keys(far?.quota ?? {})]).toEqual([quota, expect.arrayContaining(["graphql"])]);
  expect(await h.status(FAR)).toMatchObject({ repository_host: host, repository_kind: "github" });

  other.fault(() => true, { status: 401 });
  await h.trySweep();
  expect((await h.status(NETWORK)).crawl_problems).toEqual([]);
  expect((await h.status(FAR)).crawl_problems).toMatchObject([{ task: "sweep", cause: "bad-credentials" }]);

  const server = await h.serve();
  const metrics = await (await server.get("/metrics")).text();
  expect(metrics).toContain(`code_host_failing{host="${host}",kind="github"} 1`);
  expect(metrics).toContain(`code_host_failing{host="${near?.host}",kind="github"} 0`);
  expect(metrics).toContain(`code_host_quota_limit{host="${near?.host}",kind="github",resource="graphql"} 5000`);
  expect(await (await server.get("/health")).text()).toMatch(new RegExp(`${host}</td>.*?github.*?failing`));
  const listed = (await h.ok("list")).lines.map((row) => [row.address, row.host]);
  expect(listed).toEqual([
    [NETWORK, near?.host],
    [FAR, host],
  ]);
});

test("key add asks the host of --forge who signed a provider's releases", async () => {
  const { h, other, forge, host } = await twoHosts(false);
  const signer = createSigner();
  const repo = other.createRepo("far/terraform-provider-widget");
  repo.commit({ "main.go": "" });
  repo.release("v1.0.0", providerAssets({ repository: repo.name, version: "1.0.0", signer }));
  const repository = `${other.url}/${repo.fullName}`;
  h.write(h.pathOf("far/widget"), { repository, repository_host: host, versions: [] });
  await h.addKey(signer.publicKey(), "far", "--dry-run");
  expect(other.requests).toEqual([]);
  expect((await h.addKey(signer.publicKey(), "far", "--dry-run", "--forge", forge)).output).toContain("1.0.0");
  expect(other.requests).not.toEqual([]);
});
