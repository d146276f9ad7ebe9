import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hostBlock } from "../registry/client/client-config.ts";
import { type Environment, run, temporaryFolder } from "./processes.ts";
import { findTool } from "./tools.ts";

export const CLIENTS = ["tofu", "terraform"] as const;
export type Client = (typeof CLIENTS)[number];

/** A host name that only exists in the `host` block of a test's CLI configuration. */
export const HOST = "registry.example.test";

const GO_NAMES: Record<string, string> = { win32: "windows", x64: "amd64", ia32: "386" };
export const THIS_PLATFORM = [process.platform, process.arch].map((name) => GO_NAMES[name] ?? name).join("_");

export function nullProviderBinary() {
  return readFileSync(findTool("null-provider") as string);
}

export function requireProvider(source: string, version = ">= 0.0.1") {
  const name = source.split("/").at(-1);
  return `terraform {\n  required_providers {\n    ${name} = {\n      source = "${source}"\n      version = "${version}"\n    }\n  }\n}\n`;
}

export function useModule(source: string, version = ">= 0.0.1") {
  return `module "under_test" {\n  source = "${source}"\n  version = "${version}"\n}\n`;
}

/**
 * A working folder for a real client, with a home and a CLI configuration of its own. With `registryUrl`,
 * a `host` block sends HOST there.
 */
export function createProject(
  client: Client,
  mainTf: string,
  options: { registryUrl?: string; cliConfig?: string; env?: Environment } = {},
) {
  const [folder, home] = [temporaryFolder(), temporaryFolder()];
  const config = join(home, "cli.tfrc");
  writeFileSync(join(folder, "main.tf"), mainTf);
  writeFileSync(
    config,
    `${options.registryUrl ? hostBlock(HOST, options.registryUrl) : ""}\n${options.cliConfig ?? ""}\n`,
  );
  const env = { HOME: home, TF_CLI_CONFIG_FILE: config, TF_IN_AUTOMATION: "1", ...options.env };
  const command = async (...args: string[]) => {
    const result = await run(findTool(client) as string, [...args, "-no-color"], { cwd: folder, env });
    // The clients wrap their messages.
    return { ...result, output: result.output.replace(/\s+/g, " ") };
  };
  return {
    folder,
    env,
    command,
    init: (...flags: string[]) => command("init", "-input=false", ...flags),
    apply: () => command("apply", "-auto-approve", "-input=false"),
    lockFile: () => readFileSync(join(folder, ".terraform.lock.hcl"), "utf8"),
  };
}
