import type { Command } from "commander";
import { CODE_HOST_FLAGS } from "../../crawler/sources/index.ts";
import { output } from "../../node/output.ts";
import type { AdminFlags } from "../administer.ts";
import { adminCommand, refuseFlags, withSettings } from "../options.ts";

const SETTINGS = [...CODE_HOST_FLAGS, "unsigned"] as const;

type CompareFlags = AdminFlags & { failOnBreaking?: boolean };

async function compare(text: string, from: string, to: string, flags: CompareFlags, command: Command): Promise<void> {
  if (flags.registry) refuseFlags(command, SETTINGS, "cannot be given with --registry, which has its own settings.");
  const { parsePackageName } = await import("../../registry/admin/managed-package.ts");
  const name = parsePackageName(text);
  const { comparePackage } = await import("../../node/compare.ts");
  const { describeComparison } = await import("../../registry/compare/describe-comparison.ts");
  const comparison = await comparePackage(flags, name, { from, to });
  output.result(comparison, () => describeComparison(comparison, name.address.kind));
  if (flags.failOnBreaking && (comparison.breaking || !comparison.complete)) process.exitCode = 1;
}

export function compareCommand(program: Command): void {
  const command = adminCommand(
    program,
    "compare <address> <from> <to>",
    "say what changed between two versions, and whether that breaks a caller",
    "ask that registry instead, with TOFU_REGISTRY_TOKEN or the token of `tofu login` if there is one",
  );
  withSettings(command, ...SETTINGS)
    .option("--fail-on-breaking", "exit with 1 if a change breaks, or the comparison is incomplete")
    .action(compare);
}
