import { expect, test } from "vitest";
import { jobIdentity } from "../../registry/auth/job-identity.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { uploader } from "../publish/support.ts";
import { operate } from "./harness.ts";

const PUBLIC_URL = "https://registry.example.test";
const NET = "acme/net/aws";
const COMMIT = "0123456789abcdef0123456789abcdef01234567";

test.each(["node", "workerd"] as const)(
  "on %s an upload records its publisher, and what their job's token says",
  async (way) => {
    const { admin, registry, github, module, command } = await operate(way, { TOFU_REGISTRY_PUBLIC_URL: PUBLIC_URL });
    const [gitLab, repo] = [await startIssuer(), github.createRepo("acme/network")];
    const grant = { kind: "project", name: "acme/network", scope: "publish", targets: ["acme"] } as const;
    await admin.addRule({ ...grant, source: "github-actions" });
    await admin.addRule({ ...grant, source: "gitlab-ci", issuer: gitLab.url });
    const workflow = "acme/network/.github/workflows/release.yml@refs/tags/v1.0.0";
    const jobs = [
      await github.actionsToken(repo, PUBLIC_URL, {
        sha: COMMIT,
        run_id: "77",
        run_attempt: "2",
        workflow_ref: workflow,
        actor: "<ada>",
      }),
      await gitLab.gitLabToken("acme/network", PUBLIC_URL, { sha: COMMIT, pipeline_id: 88, user_login: { odd: true } }),
    ];
    for (const [at, token] of jobs.entries())
      expect(await uploader(registry.get, token).module(NET, `1.${at}.0`, { "main.tf": `# ${at}` })).toMatchObject({
        status: 201,
      });
    await module(NET, "2.0.0", { "main.tf": "" });
    // Publishing the same content again does not make it someone else's.
    expect(await module(NET, "1.0.0", { "main.tf": "# 0" })).toMatchObject({ outcome: "unchanged" });

    const ref = "refs/tags/v1.0.0";
    const run = `${github.url}/acme/network/actions/runs/77/attempts/2`;
    expect((await command("status", NET)).lines[0].versions.map(({ provenance }) => provenance)).toEqual([
      { publisher: "admin" },
      {
        publisher: expect.stringMatching(/^gitlab:acme\/network#\d+$/),
        repository: `${gitLab.url}/acme/network`,
        commit: COMMIT,
        ref,
        pipeline: `${gitLab.url}/acme/network/-/pipelines/88`,
      },
      {
        publisher: `actions:acme/network#${repo.id}`,
        repository: `${github.url}/acme/network`,
        commit: COMMIT,
        ref,
        pipeline: run,
        workflow,
        triggered_by: "<ada>",
      },
    ]);
    const page = await (await registry.get(`/modules/${NET}/1.0.0`)).text();
    for (const fact of [`href="${run}"`, COMMIT, ref, "&lt;ada&gt;"]) expect(page).toContain(fact);
  },
);

test.each([
  ["https://token.actions.githubusercontent.com", "https://github.com"],
  ["https://token.actions.githubusercontent.com/acme-corp", "https://github.com"],
  ["https://token.actions.acme.ghe.com", "https://acme.ghe.com"],
  ["https://git.acme.example/_services/token", "https://git.acme.example"],
])("a job whose token is from %s runs at %s", (issuer, server) => {
  const claims = { repository: "acme/net", repository_id: 1, repository_owner_id: 2, ref: "refs/heads/main" };
  expect(jobIdentity("github-actions", issuer, claims).provenance?.repository).toBe(`${server}/acme/net`);
});
