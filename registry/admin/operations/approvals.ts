import { mapAsync } from "es-toolkit";
import * as z from "zod";
import { permits, requireScope } from "../../auth/permissions.ts";
import { entriesOf } from "../../catalog/operator-decisions.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { type PackageFile, readModuleFile, readProviderFile } from "../../domain/package-file.ts";
import { type Approval, provenanceSchema } from "../../domain/package-schema.ts";
import { WHY, withReason } from "../../domain/reason.ts";
import { isoTime } from "../../domain/time.ts";
import { addressAt, treeFileAt } from "../../domain/tree-paths.ts";
import { distinctVersions } from "../../domain/version.ts";
import type { Partition } from "../../ports/partition.ts";
import { partitionsShown } from "../../status/combined-figures.ts";
import { editNamespace } from "../../tree/edit-tree.ts";
import { AT_ONCE } from "../../tree/logged-change.ts";
import { needsApproval, readPackage } from "../../tree/read-tree.ts";
import { openPackage, partitionOf } from "../managed-package.ts";
import { type AdminContext, NO_INPUT, operation } from "../operation.ts";
import { decidedSchema, versionDecision } from "./decisions.ts";
import { namespaceSchema } from "./privacy.ts";

/** Stated in docs/reference/limits.md. */
const PACKAGES_SHOWN = 200;
const MOST_PATHS = 100_000;

const pendingSchema = z.object({
  address: z.string(),
  version: z.string(),
  since: z.string().optional(),
  private: z.boolean(),
  provenance: provenanceSchema.optional(),
});
export type PendingVersion = z.infer<typeof pendingSchema>;

async function pendingIn({ ports }: Partition, address: Address): Promise<PendingVersion[]> {
  // A file that has become invalid is named by `status`.
  const file = await readPackage(ports.tree, address).catch(() => undefined);
  return [...distinctVersions(file?.versions ?? [])].flatMap(([version, { approval, withdrawn, provenance }]) => {
    if (approval?.state !== "pending" || withdrawn) return [];
    const facts = { since: approval.utc_time, private: ports.isPrivate === true, provenance };
    return { address: formatAddress(address), version, ...facts };
  });
}

async function listPending({
  partitions,
  principal,
}: AdminContext): Promise<{ pending: PendingVersion[]; more: boolean }> {
  const found: [Partition, Address][] = [];
  for (const partition of await partitionsShown(partitions, partitions.public)) {
    const paths = await (await partition.index()).pathsUnder("", { state: "pending", limit: MOST_PATHS });
    for (const address of paths.flatMap((path) => addressAt(path) ?? []))
      if (permits(principal, "approve", address)) found.push([partition, address]);
  }
  const lists = await mapAsync(found.slice(0, PACKAGES_SHOWN), (one) => pendingIn(...one), { concurrency: AT_ONCE });
  const pending = lists.flat().sort((a, b) => (a.since ?? "").localeCompare(b.since ?? ""));
  return { pending, more: found.length > PACKAGES_SHOWN };
}

/** Returns false if the version has that state already. A rejection can be reversed, and an approval cannot. */
function needsReview(name: string, entries: PackageFile["versions"], state: Approval["state"]): boolean {
  const [{ approval, withdrawn } = {}] = entries;
  if (approval?.state === state) return false;
  const refusal = (why: string): RegistryError => new RegistryError("conflict", `${name} ${why}`);
  if (withdrawn) throw refusal(`was ${withdrawn.deleted ? "deleted" : "withdrawn"}. ${withdrawn.reason}`);
  if (approval && approval.state !== "approved") return true;
  throw refusal("does not wait for approval, and may be in use. `withdraw` takes a listed version back.");
}

async function review(
  context: AdminContext,
  state: "approved" | "rejected",
  { address, version, reason }: z.output<typeof versionDecision>,
): Promise<z.infer<typeof decidedSchema>> {
  const found = await openPackage(context, address, "approve");
  entriesOf(await found.read(), found.address, version);
  const approval = { state, by: context.principal.actor, reason, utc_time: isoTime(context.access.clock.now()) };
  // Decided within the edit, so that of two reviewers who race the second meets the first.
  await found.edit((edit) => {
    const file = (found.address.kind === "provider" ? readProviderFile : readModuleFile)(edit.json);
    if (needsReview(`${found.name} ${version}`, entriesOf(file, found.address, version), state))
      edit.review(version, approval);
  });
  return { package: found.name, version };
}

/** What `approval` does. */
export const APPROVAL_OPERATIONS = {
  listApprovalSettings: operation({
    request: "GET /admin/approval/settings",
    summary: "The namespaces whose new versions wait for approval",
    right: "reviewer",
    input: NO_INPUT,
    output: ["Those that the caller reviews.", z.object({ namespaces: z.array(z.string()) })],
    async run({ partitions, principal }) {
      const paths: string[] = [];
      for (const { index } of await partitionsShown(partitions, partitions.public))
        paths.push(...(await (await index()).pathsUnder("namespaces/", { state: "pending", limit: MOST_PATHS })));
      const files = paths.map(treeFileAt);
      const namespaces = files.flatMap((file) => (file?.kind === "namespace" ? file.namespace : []));
      return { namespaces: namespaces.filter((name) => permits(principal, "approve", name)).sort() };
    },
  }),
  setApproval: operation({
    request: "POST /admin/approval/settings",
    summary: "Have a namespace's new versions wait for approval, or end that",
    right: "admin",
    input: z.strictObject({ subject: namespaceSchema, required: z.boolean(), ...WHY }),
    async run(context, { subject: namespace, required, reason }) {
      const { actor } = requireScope(context.principal, "admin", namespace);
      const { ports } = await partitionOf(context, namespace);
      if (required === (await needsApproval(ports.tree, namespace))) return;
      const change = {
        action: required ? "approval-required" : "approval-waived",
        detail: withReason(undefined, reason),
      };
      await editNamespace(ports, namespace, { actor, ...change }, (file) => {
        file.needs_approval = required || undefined;
      });
    },
  }),
  listPending: operation({
    request: "GET /admin/approval/pending",
    summary: "The versions that wait for the caller's approval",
    right: "reviewer",
    input: NO_INPUT,
    output: [
      "Oldest first.",
      z.object({ pending: z.array(pendingSchema), more: z.boolean().describe("Whether further packages have some.") }),
    ],
    run: listPending,
  }),
  approve: operation({
    request: "POST /admin/approval/approve",
    summary: "List a version that waits for approval, or was rejected",
    right: "reviewer",
    input: versionDecision,
    output: ["It is listed.", decidedSchema],
    run: (context, decision) => review(context, "approved", decision),
  }),
  reject: operation({
    request: "POST /admin/approval/reject",
    summary: "Turn down a version that waits for approval",
    right: "reviewer",
    input: versionDecision,
    output: ["It stays unlisted, and its number stays taken.", decidedSchema],
    run: (context, decision) => review(context, "rejected", decision),
  }),
};
