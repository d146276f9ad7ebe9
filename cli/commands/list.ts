import { type Command, Option } from "commander";
import { output } from "../../node/output.ts";
import type { InputOf } from "../../registry/admin/administration.ts";
import type { PackageRow } from "../../registry/admin/operations/packages.ts";
import { labelOfState, PACKAGE_STATES, type PackageState } from "../../registry/domain/package-states.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, settingOption } from "../options.ts";

type ListFlags = AdminFlags & Pick<InputOf<"listPackages">, "kind" | "namespace"> & { status?: PackageState };

function describeRow({
  address,
  kind,
  origin,
  host,
  private: isPrivate,
  latest = "-",
  versions,
  states,
}: PackageRow): string {
  const facts = [
    host ? `${origin} from ${host}` : origin,
    isPrivate && "private",
    ...states.filter((state) => state !== "listed").map(labelOfState),
  ].filter(Boolean);
  return `${address.padEnd(48)} ${kind.padEnd(8)} ${latest.padEnd(12)} ${String(versions).padStart(4)}  ${facts.join(", ")}`;
}

async function list(flags: ListFlags): Promise<void> {
  const { kind, namespace, status: state } = flags;
  let count = 0;
  await administer(flags, async (admin) => {
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const page = await admin.listPackages({ kind, namespace, state, cursor: cursor || undefined });
      for (const row of page.packages) output.result(row, () => describeRow(row));
      count += page.packages.length;
      cursor = page.cursor;
    }
  });
  if (count === 0) output.hint("No package matches.");
}

export function listCommand(program: Command): void {
  const command = adminCommand(program, "list", "show the packages, each with its newest version and how many install")
    .addOption(new Option("--kind <kind>", "only this kind").choices(["provider", "module"]))
    .option("--namespace <namespace>", "only this namespace's")
    .addOption(
      new Option("--status <state>", "only those in this state, or with a version in it").choices(PACKAGE_STATES),
    )
    .addOption(settingOption("unsigned"))
    .action(list);
  command.on("option:state", (text: string) => {
    if (PACKAGE_STATES.some((state) => state === text))
      command.error(`error: --state names the state folder. To filter, write --status ${text}.`);
  });
}
