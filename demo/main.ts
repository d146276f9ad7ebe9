// A tour of the registry that needs no network: see the README.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hostBlock } from "../registry/client/client-config.ts";
import { startGitHub } from "../testkit/github/index.ts";
import { jsonLines, launch, outputOf, type Started } from "../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../testkit/program.ts";
import { FORGED, publishSamples } from "./samples.ts";

const CONFIGURATION = `terraform {
  required_providers {
    weather = { source = "acme/weather", version = "~> 1.0" }
    dice    = { source = "hobbyist/dice" }
  }
}

module "greeting" {
  source  = "acme/greeting/null"
  version = "1.0.0"
}
`;

const folder = mkdtempSync(join(tmpdir(), "tofu-registry-demo-"));
const [data, project, cliConfig] = [join(folder, "data"), join(folder, "project"), join(folder, "demo.tfrc")];
const github = await startGitHub({ validate: false });
// None of the user's own tokens or registry settings may apply here.
const inherited = Object.entries(process.env).filter(([name]) => !/^(GH_|GITHUB_|TOFU_REGISTRY_|TF_)/.test(name));
const env: Record<string, string | undefined> = {
  ...Object.fromEntries(inherited),
  ...github.env,
  GH_TOKEN: "demo",
  TOFU_REGISTRY_DATA: data,
  TF_CLI_CONFIG_FILE: cliConfig,
  CHECKPOINT_DISABLE: "1",
};
const interrupted = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));

function heading(text: string): void {
  console.log(`\n== ${text}`);
}

function registry(...args: string[]): Started {
  return launch(process.execPath, [PROGRAM, ...args], { env });
}

async function show(...args: string[]): Promise<void> {
  console.log(`$ tofu-registry ${args.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`);
  const lines = jsonLines(await outputOf(registry(...args)));
  for (const { step, msg } of lines) console.log(`  ${step ? `${step}: ` : ""}${msg}`);
}

async function tokenOf(name: string, scope: string): Promise<string> {
  return (await outputOf(registry("token", "create", name, "--scope", scope))).trim();
}

async function runTofu(): Promise<void> {
  const tofu = spawn("tofu", ["init", "-input=false", "-no-color"], { cwd: project, env, stdio: "inherit" });
  const [code] = await once(tofu, "close").catch(() => ["absent"]);
  if (code === "absent") console.log("tofu is not on PATH, so this step is skipped.");
  else if (code !== 0) throw new Error("tofu init failed.");
}

let server: Started | undefined;
try {
  heading(`A stand-in for GitHub, at ${github.url}, with sample releases`);
  const samples = await publishSamples(github);
  console.log(samples.repositories.join("\n"));

  heading("Register acme's key");
  writeFileSync(join(folder, "acme.asc"), samples.publicKey);
  await show("key", "add", join(folder, "acme.asc"), "--namespace", "acme");

  heading("Crawl");
  for (const repository of samples.repositories) await show("add", repository);

  heading(`${FORGED.address} ${FORGED.version} was forged: a zip was swapped after signing`);
  const file = JSON.parse(readFileSync(join(data, "providers/a/acme/weather.json"), "utf8"));
  const refusal = file.versions_errors?.find(({ version }: { version: string }) => version === FORGED.version);
  if (!refusal) throw new Error("The forged release was not refused.");
  console.log(`It was refused: ${refusal.message}`);

  server = registry("serve", "--port", "0", "--poll", "1m");
  const url = await urlWhenReady(server);
  mkdirSync(project);
  writeFileSync(join(project, "main.tf"), CONFIGURATION);
  const [adminToken, readerToken] = [await tokenOf("you", "admin"), await tokenOf("laptop", "read")];
  const credentials = `credentials "registry.opentofu.org" {\n  token = "${readerToken}"\n}\n`;
  writeFileSync(cliConfig, `${hostBlock("registry.opentofu.org", url)}\n${credentials}`);
  heading(`tofu init, against the registry at ${url}`);
  await runTofu();

  heading("Operate it as from another machine, with an admin's token");
  env.TOFU_REGISTRY_TOKEN = adminToken;
  await show("deprecate", "acme/weather", "1.0.x", "--reason", "Its alerts use the wrong unit.", "--registry", url);
  await show("approval", "require", "acme", "--registry", url);
  samples.releaseGreeting();
  await show("crawl", "acme/greeting/null", "--registry", url);

  heading("The admin pages");
  console.log(`Sign in with   ${adminToken}`);
  console.log(`Packages       ${url}/admin`);
  console.log(`Usage          ${url}/admin/package?address=acme/weather`);
  console.log(`Approvals      ${url}/admin/approvals`);
  console.log(`Refusals       ${url}/admin/health`);

  if (!process.argv.includes("--once")) {
    heading("Look around. Ctrl-C ends the demo and removes its files.");
    console.log(`Registry       ${url}`);
    console.log(`Compare        ${url}/modules/acme/office/null/compare`);
    console.log(`Version list   ${url}/v1/providers/acme/weather/versions`);
    console.log(`Status         ${url}/api/v1/providers/acme/weather/status`);
    console.log(`Data tree      ${data}`);
    console.log(`Run tofu       cd ${project} && TF_CLI_CONFIG_FILE=${cliConfig} tofu init`);
    await interrupted;
  }
} finally {
  await server?.stop();
  await github.close();
  rmSync(folder, { recursive: true, force: true });
}
