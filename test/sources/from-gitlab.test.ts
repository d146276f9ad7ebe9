import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hostBlock } from "../../registry/client/client-config.ts";
import { createProject, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { type GitLab, startGitLab } from "../../testkit/gitlab/index.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { type Environment, run, temporaryFolder } from "../../testkit/processes.ts";
import { PROGRAM } from "../../testkit/program.ts";
import { bytes, json } from "../../testkit/replies.ts";
import { tarGz } from "../../testkit/tar.ts";
import { findTool, lacks, ROOT } from "../../testkit/tools.ts";
import { ADMIN_TOKEN, serveAtKnownUrl } from "../access/support.ts";
import { createWorld } from "../support/world.ts";

const GUIDE = readFileSync(join(ROOT, "docs/operating/from-gitlab.md"), "utf8");
const blocksOf = (language: string) =>
  [...GUIDE.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(([, block]) => block);

const SERVICE = "/api/v4/packages/terraform/modules/v1";
const MODULES = {
  network: `resource "terraform_data" "it" {}\n${useModule("gitlab.example.com/platform/dns/local")}`,
  dns: 'output "name" { value = "dns" }\n',
};

/** GitLab's module registry, with version 1.0.0 of each module. */
async function addModuleRegistry(gitlab: GitLab) {
  const packages = Object.keys(MODULES).map((name) => ({ name: `${name}/local`, version: "1.0.0" }));
  const replies = new Map([
    ["/.well-known/terraform.json", () => json({ "modules.v1": `${SERVICE}/` })],
    ["/api/v4/groups/platform/packages", () => json(packages)],
  ]);
  for (const [name, text] of Object.entries(MODULES)) {
    const [base, archive] = [`${SERVICE}/platform/${name}/local`, await tarGz({ "./main.tf": text })];
    const headers = { "x-terraform-get": `${base}/1.0.0/file?token=jwt&archive=tgz` };
    replies.set(`${base}/versions`, () => json({ modules: [{ versions: [{ version: "1.0.0" }] }] }));
    replies.set(`${base}/1.0.0/download`, () => new Response(null, { status: 204, headers }));
    replies.set(`${base}/1.0.0/file`, () => bytes(archive, "application/octet-stream"));
  }
  gitlab.overrides.add(({ path }) => replies.get(path)?.());
}

test.skipIf(lacks("tofu"))("the guide for moving from GitLab works as it is written", async () => {
  const [gitlab, issuer] = await Promise.all([startGitLab(), startIssuer()]);
  onTestFinished(() => gitlab.close());
  await addModuleRegistry(gitlab);
  const storage = gitlab.createProject("platform/storage", { visibility: "private" });
  storage.commit({ "main.tf": "# storage\n" });
  storage.tag("3.0.0");
  const server = await serveAtKnownUrl(
    await createWorld({ env: { ...gitlab.env, TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } }),
  );

  const localised = (text: string) =>
    text
      .replaceAll("--issuer https://gitlab.example.com", `--issuer ${issuer.url}`)
      .replaceAll("--from gitlab.example.com", `--from gitlab.example.com=${gitlab.url}`)
      .replaceAll("https://gitlab.example.com", gitlab.url)
      .replaceAll("https://registry.example.com", server.url)
      .replace("AN_ADMINS_TOKEN", ADMIN_TOKEN)
      .replace("A_GITLAB_TOKEN", gitlab.token);
  async function shell(script: string, cwd: string, env: Environment = {}) {
    const program = `tofu-registry() { "${process.execPath}" "${PROGRAM}" "$@"; }`;
    const PATH = `${dirname(findTool("tofu"))}:${process.env.PATH}`;
    const options = { cwd, env: { HOME: temporaryFolder(), PATH, ...env } };
    const result = await run("bash", ["-eo", "pipefail", "-c", `${program}\n${localised(script)}`], options);
    expect(result.code, result.output).toBe(0);
    return result.output;
  }
  /** Runs a job's script, with its ID token. */
  async function job(yaml: string, project: string, cwd: string, env: Environment, claims = {}) {
    const [, variable, audience] = /(\w+):\n +aud: (.*)/.exec(localised(yaml));
    const lines = [...yaml.matchAll(/^ +- (tofu.*)/gm)].map(([, line]) => line);
    return shell(lines.join("\n"), cwd, { ...env, [variable]: await issuer.gitLabToken(project, audience, claims) });
  }

  // What the team has today.
  const before = `host "gitlab.example.com" {\n  services = { "modules.v1" = "${gitlab.url}${SERVICE}/" }\n}`;
  const sources = useModule("gitlab.example.com/platform/network/local", "1.0.0");
  const app = createProject("tofu", sources, { cliConfig: before });
  await shell("tofu init && tofu apply -auto-approve && git init -q && git add main.tf", app.folder, app.env);

  expect(await shell(blocksOf("sh").join(""), app.folder)).toMatch(/"imported":2.*3\.0\.0/s);
  const [publish, plan] = blocksOf("yaml");
  for (const project of ["platform/network", "platform/edge/dns", "platform/terraform-aws-db"]) {
    const variables = { CI_PROJECT_NAME: project.replace(/^.*\//, ""), CI_COMMIT_TAG: "1.1.0" };
    await job(publish, project, folderWith({ "main.tf": "# new\n" }), variables, { ref: "1.1.0" });
  }

  // GitLab's packages are gone.
  gitlab.overrides.clear();
  gitlab.resetRequests();
  expect(readFileSync(join(app.folder, "main.tf"), "utf8")).toContain('"registry.example.com/platform/network/local"');
  writeFileSync(
    join(app.folder, "storage.tf"),
    'module "storage" { source = "registry.example.com/platform/storage/local" }',
  );
  writeFileSync(
    app.env.TF_CLI_CONFIG_FILE,
    `${hostBlock("registry.example.com", server.url)}\n${localised(blocksOf("hcl")[0])}`,
  );
  const onBranch = { ref: "feature", ref_type: "branch", ref_protected: "false" };
  const second = { TF_TOKEN_gitlab_example_com: await issuer.gitLabToken("apps/shop", server.url, onBranch) };
  expect(await job(plan, "apps/shop", app.folder, { ...app.env, ...second }, onBranch)).toContain("No changes.");
  expect(gitlab.requests).toEqual([]);
});
