import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspacesOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { formatTarget } from "../../registry/domain/access/grants.ts";
import { parseAddress, parseName } from "../../registry/domain/address.ts";
import type { AuditEvent } from "../../registry/ports/audit-log.ts";
import { integerFrom, localCommand } from "../options.ts";

function describeEvent({ id, time, actor, action, subject, version, detail }: AuditEvent & { id: number }): string {
  const what = `${action} ${subject}${version ? ` ${version}` : ""}${detail ? `: ${detail}` : ""}`;
  // One line for each event, so that no text in one can pass for another.
  return `${String(id).padStart(6)}  ${time.slice(0, 19)}Z  ${actor}  ${what}`.replaceAll("\n", " ");
}

async function log(text: string | undefined, flags: LocalOptions & { limit: number; before?: number }): Promise<void> {
  const target = text ? (text.includes("/") ? parseAddress(text) : parseName(text, "namespace")) : undefined;
  const { limit, before } = flags;
  await inWorkspacesOf(flags, target, async ({ ports }) => {
    const events = await ports.auditLog.read({ subject: target && formatTarget(target), limit, before });
    if (output.isTerminal && ports.isPrivate) output.info("Of the private packages:");
    for (const event of events) output.result({ ...event, private: ports.isPrivate }, () => describeEvent(event));
    if (!output.isTerminal) return;
    if (events.length === 0) output.info("Nothing is recorded.");
    if (events.length === limit) output.info(`For older events, add --before ${events.at(-1)?.id}.`);
  });
}

export function logCommand(program: Command): void {
  localCommand(program, "log [subject]", "show who changed what and when, newest first, for a namespace or an address")
    .option("--limit <n>", "how many events", integerFrom(1, 1_000_000), 50)
    .option("--before <id>", "only events older than this one", integerFrom(1, Number.MAX_SAFE_INTEGER))
    .action(log);
}
