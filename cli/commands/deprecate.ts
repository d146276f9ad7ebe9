import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { nameRanges } from "../../registry/domain/deprecation.ts";
import { nameVersions } from "../../registry/domain/version.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { changeCommand, decisionCommand } from "../options.ts";

async function deprecate(
  address: string,
  versions: string | undefined,
  flags: AdminFlags & { reason: string },
): Promise<void> {
  const done = await administer(flags, (admin) => admin.deprecate({ address, versions, reason: flags.reason }));
  const matches = done.versions.length > 0 ? ` That is now: ${nameVersions(done.versions)}.` : "";
  const subject = [done.package, done.range].filter(Boolean).join(" ");
  output.info(`${subject} is deprecated, and still installs.${matches} \`undeprecate\` undoes it.`, done);
}

async function undeprecate(address: string, versions: string | undefined, flags: AdminFlags): Promise<void> {
  const done = await administer(flags, (admin) => admin.undeprecate({ address, versions, reason: flags.reason }));
  const left = nameRanges(done.deprecations);
  output.info(
    left ? `Of ${done.package}, these stay deprecated: ${left}.` : `${done.package} is no longer deprecated.`,
    done,
  );
}

const RANGE = ["[versions]", 'a version, or a range such as 1.x or "< 2.0" (default: all)'] as const;

export function deprecateCommands(program: Command): void {
  decisionCommand(program, "deprecate <address>", "warn a package's users at `init` and on its page; it still installs")
    .argument(...RANGE)
    .action(deprecate);
  changeCommand(program, "undeprecate <address>", "undo `deprecate`")
    .argument(...RANGE)
    .action(undeprecate);
}
