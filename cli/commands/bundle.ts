import { type Command, InvalidArgumentError, Option } from "commander";
import type { CreateFlags } from "../../node/bundle/create-bundle.ts";
import type { ImportOptions } from "../../node/bundle/import-bundle.ts";
import type { RegistryFlag } from "../../node/bundle/registries.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { LIST_SEPARATOR } from "../../registry/domain/settings.ts";
import { OPENTOFU_FINGERPRINT } from "../../registry/engine/release-names.ts";
import { FINGERPRINT } from "../../registry/engine/settings.ts";
import { baseUrl, forgeOption, localCommand, parserOf, platform, repeatable } from "../options.ts";

function registry(text: string): RegistryFlag {
  return /^https?:\/\//i.test(text) ? { url: baseUrl(text) } : parseUpstream(text);
}

function sha256(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text.trim())) return text.trim().toLowerCase();
  throw new InvalidArgumentError("Write the 64 hex digits that `bundle create` printed.");
}

async function create(folders: string[], flags: CreateFlags): Promise<void> {
  const { createBundle } = await import("../../node/bundle/create-bundle.ts");
  if (!(await createBundle(folders, flags))) process.exitCode = 1;
}

async function importFile(file: string, flags: ImportOptions): Promise<void> {
  const { importBundle } = await import("../../node/bundle/import-bundle.ts");
  await importBundle(file, flags);
}

function engineFingerprintOption(): Option {
  return new Option("--engine-fingerprint <hex>", "the key that must have signed the engine")
    .argParser(parserOf(FINGERPRINT))
    .default(OPENTOFU_FINGERPRINT, "OpenTofu's");
}

export function bundleCommand(program: Command): void {
  const bundle = program.command("bundle").description("carry what configurations need across an air gap");
  bundle
    .command("create <dir...>")
    .description("gather the providers and modules of configurations into one file")
    .requiredOption("--platform <os_arch>", "such as linux_amd64; repeatable", repeatable(LIST_SEPARATOR, platform))
    .requiredOption("--output <file>", "the bundle to write")
    .option(
      "--registry <[host=]url>",
      "fetch through this registry, or that host's packages from there; repeatable",
      repeatable(LIST_SEPARATOR, registry),
    )
    .option("--docs", "also take each provider's docs from its repository, for the website")
    .option("--engine-version <version>", "also take this release of OpenTofu, or the latest")
    .addOption(engineFingerprintOption())
    .addOption(forgeOption("clone from this code host with its token"))
    .action(create);
  localCommand(bundle, "import <file>", "verify a bundle, and add what it holds")
    .option("--sha256 <hex>", "the checksum that `bundle create` printed", sha256)
    .option("--all-public", "let anyone read its packages, also those that were fetched with credentials")
    .addOption(engineFingerprintOption())
    .action(importFile);
}
