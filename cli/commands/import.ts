import { type Command, Option } from "commander";
import type { ImportFlags } from "../../node/import/import-packages.ts";
import type { RegistryName } from "../../node/import/other-registry.ts";
import { parseName } from "../../registry/domain/address.ts";
import { parseHost, parseUpstream } from "../../registry/domain/host.ts";
import { FINGERPRINT } from "../../registry/engine/settings.ts";
import { adminCommand, parserOf, reasonText, repeatable, settingOption } from "../options.ts";

/** No message repeats the text, which may hold a password. */
function registryName(text: string): RegistryName {
  if (/^\s*https?:\/\//i.test(text) && URL.canParse(text))
    return parseUpstream(`${parseHost(new URL(text).host)}=${text.trim()}`);
  const { host, url } = parseUpstream(text);
  return { host, url: text.includes("=") ? url : undefined };
}

/** The flags that `import` and `publish module --all-tags` share. */
export function withHistoryOptions(command: Command, when = ""): Command {
  return command
    .option("--compare", `${when}fetch and compare even the versions that an earlier run has brought`)
    .addOption(
      new Option("--approve <reason>", `${when}approve these versions, where they would wait`).argParser(reasonText),
    );
}

async function run(subjects: string[], flags: ImportFlags): Promise<void> {
  const { importPackages } = await import("../../node/import/import-packages.ts");
  if (!(await importPackages(subjects, flags))) process.exitCode = 1;
}

export function importCommand(program: Command): void {
  const command = adminCommand(
    program,
    "import <address...>",
    "copy every version of packages, or of whole namespaces, from another registry",
  )
    .requiredOption(
      "--from <host[=url]>",
      "that registry, or its URL; its token is the one that tofu would send",
      registryName,
    )
    .option("--into <namespace>", "put the packages into this namespace", (text) => parseName(text, "namespace"))
    .option("--dry-run", "report what would come, and change nothing")
    .option("--public", "let a package be the first public one of its namespace")
    .option("--all-public", "the same, and also for packages that need credentials there")
    .option("--hide-upstream", "let a package take the place of an upstream's of that address")
    .option(
      "--trust-key <fingerprint>",
      "register this signing key, and no other; repeatable (default: a provider's first keys)",
      repeatable(/,/, parserOf(FINGERPRINT)),
    )
    .addOption(settingOption("upstreamOrigin"));
  withHistoryOptions(command).action(run);
}
