import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { PendingVersion } from "../../registry/admin/operations/approvals.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, changeCommand, decisionCommand } from "../options.ts";

async function setApproval(required: boolean, subject: string, flags: AdminFlags): Promise<void> {
  const { warning } = await administer(flags, (admin) =>
    admin.setApproval({ subject, required, reason: flags.reason }),
  );
  const effect = required
    ? "wait for approval. Those that are listed stay so."
    : "are listed without approval. Those that already wait still need it.";
  output.info(`New versions of ${subject} ${effect}${warning ? ` ${warning}` : ""}`, { subject, required, warning });
}

async function showSettings(flags: AdminFlags): Promise<void> {
  const { namespaces, upstreams } = await administer(flags, (admin) => admin.listApprovalSettings());
  const items = [...namespaces.map((namespace) => ({ namespace })), ...upstreams.map((upstream) => ({ upstream }))];
  output.list(items, (item) => Object.values(item), "Nothing needs approval. `approval require` changes that.");
}

function describePending({ address, version, since = "", provenance }: PendingVersion): string {
  return `${since.slice(0, 10).padEnd(10)}  ${address} ${version}${provenance ? `  by ${provenance.publisher}` : ""}`;
}

async function listPending(flags: AdminFlags): Promise<void> {
  const { pending, more } = await administer(flags, (admin) => admin.listPending());
  output.list(pending, describePending, "No version waits for approval.");
  if (more) output.warn("More packages have versions that wait. They are shown as these are decided.");
}

async function decide(
  decision: "approve" | "reject",
  address: string,
  version: string,
  flags: AdminFlags & { reason: string },
): Promise<void> {
  const done = await administer(flags, (admin) => admin[decision]({ address, version, reason: flags.reason }));
  output.info(`${done.package} ${done.version} is ${decision === "approve" ? "approved" : "rejected"}.`, done);
}

export function approvalCommand(program: Command): void {
  const approval = program
    .command("approval")
    .description("have new versions wait until a person or a scanner approves them");
  changeCommand(approval, "require <subject>", "have a namespace's or an upstream host's new versions wait").action(
    (subject, flags) => setApproval(true, subject, flags),
  );
  changeCommand(approval, "waive <subject>", "list its new versions at once again").action((subject, flags) =>
    setApproval(false, subject, flags),
  );
  adminCommand(approval, "settings", "show where approval is required").action(showSettings);
  adminCommand(approval, "list", "show the versions that wait, oldest first").action(listPending);
  decisionCommand(approval, "approve <address> <version>", "list a version").action((address, version, flags) =>
    decide("approve", address, version, flags),
  );
  decisionCommand(approval, "reject <address> <version>", "turn a version down").action((address, version, flags) =>
    decide("reject", address, version, flags),
  );
}
