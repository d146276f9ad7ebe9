import { mapAsync } from "es-toolkit";
import * as z from "zod";
import { permits, requireScope } from "../../auth/permissions.ts";
import { entriesOf } from "../../catalog/operator-decisions.ts";
import { EVERYTHING } from "../../domain/access/grants.ts";
import { type Address, formatAddress, type Name, parseName } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { type Host, parseHost } from "../../domain/host.ts";
import { readModuleFile, readProviderFile } from "../../domain/package-file.ts";
import { type Approval, type PackageVersion, provenanceSchema } from "../../domain/package-schema.ts";
import { WHY, withReason } from "../../domain/reason.ts";
import { rememberApproval } from "../../domain/remembered-keys.ts";
import { isoTime } from "../../domain/time.ts";
import { addressAt, namespacePath, packageFolder, treeFileAt } from "../../domain/tree-paths.ts";
import { distinctVersions } from "../../domain/version.ts";
import { accessTo } from "../../mirror/mirror-access.ts";
import { fetchForReview, packagesWaiting, reviewPassedOn } from "../../mirror/reviews.ts";
import { addRule, removeRule } from "../../mirror/rule-changes.ts";
import { readStoredPackage } from "../../mirror/stored-package.ts";
import type { Upstream } from "../../mirror/upstream.ts";
import type { Partition } from "../../ports/partition.ts";
import { listAll } from "../../ports/tree.ts";
import { partitionsShown } from "../../status/combined-figures.ts";
import { editNamespace } from "../../tree/edit-tree.ts";
import { AT_ONCE } from "../../tree/logged-change.ts";
import { servedTree } from "../../tree/losses.ts";
import { needsApproval, readPackage } from "../../tree/read-tree.ts";
import { openPackage, partitionOf, warningSchema, warnOfUnknownHost } from "../managed-package.ts";
import { type AdminContext, NO_INPUT, operation, parsedBy } from "../operation.ts";
import { decidedSchema, versionDecision } from "./decisions.ts";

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

async function pendingAt(upstream: Upstream, address: Address, isPrivateNamespace: boolean): Promise<PendingVersion[]> {
  const { versions } = await readStoredPackage(upstream, address).catch(() => ({ versions: [] }));
  const { isStoredRestricted } = await accessTo(upstream, address, { mayRead: true, isPrivateNamespace });
  return versions
    .filter(({ state }) => state === "pending")
    .map(({ version, approval }) => ({
      address: upstream.addressOf(address),
      version,
      since: approval?.utc_time,
      private: isStoredRestricted,
    }));
}

async function listPending({
  partitions,
  principal,
  mirror,
}: AdminContext): Promise<{ pending: PendingVersion[]; more: boolean }> {
  const readers: (() => Promise<PendingVersion[]>)[] = [];
  for (const partition of await partitionsShown(partitions, partitions.public)) {
    const paths = await (await partition.index()).pathsUnder("", { state: "pending", limit: MOST_PATHS });
    for (const address of paths.flatMap((path) => addressAt(path) ?? []))
      if (permits(principal, "approve", address)) readers.push(() => pendingIn(partition, address));
  }
  const mirrored = permits(principal, "approve", EVERYTHING) ? await packagesWaiting(mirror()) : undefined;
  for (const [upstream, address] of mirrored?.found ?? [])
    readers.push(async () => pendingAt(upstream, address, await partitions.privacy.has(address.namespace)));
  const lists = await mapAsync(readers.slice(0, PACKAGES_SHOWN), (read) => read(), { concurrency: AT_ONCE });
  const pending = lists.flat().sort((a, b) => (a.since ?? "").localeCompare(b.since ?? ""));
  return { pending, more: readers.length > PACKAGES_SHOWN || mirrored?.isAll === false };
}

/** Returns false if the version has that state already. A rejection can be reversed, and an approval cannot. */
function needsReview(
  name: string,
  entries: Pick<PackageVersion, "approval" | "withdrawn">[],
  state: Approval["state"],
): boolean {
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
  const [{ actor }, name] = [context.principal, `${found.name} ${version}`];
  if (found.upstream) await fetchForReview(context.mirror(), found.upstream, found.address, { version, actor });
  else entriesOf(await found.read(), found.address, version);
  const approval = { state, by: actor, reason, utc_time: isoTime(context.access.clock.now()) };
  // Decided within the edit, so that of two reviewers who race the second meets the first.
  await found.edit((edit) => {
    if (found.upstream && reviewPassedOn(edit, version, approval, (record) => needsReview(name, [record], state)))
      return;
    const file = (found.address.kind === "provider" ? readProviderFile : readModuleFile)(edit.json);
    if (needsReview(name, entriesOf(file, found.address, version), state)) edit.review(version, approval);
  });
  return { package: found.name, version };
}

/** No namespace has a dot or a port. */
const subjectSchema = parsedBy((text): { host: Host } | { namespace: Name } =>
  /[.:]/.test(text) ? { host: parseHost(text) } : { namespace: parseName(text, "namespace") },
).describe("A namespace, or an upstream's host.");

/** The host need not be known yet, so that approval can be required before the first pull or import. */
async function setUpstreamApproval(
  { principal, mirror }: AdminContext,
  host: Host,
  { required, reason }: { required: boolean; reason?: string },
): Promise<void> {
  const { actor } = requireScope(principal, "admin", EVERYTHING);
  const { policy } = mirror().settings;
  if (required === (await policy.read()).policy.reviewed.includes(host)) return;
  await (required ? addRule : removeRule)(policy, actor, { effect: "approval", rule: host, reason });
}

async function setNamespaceApproval(
  context: AdminContext,
  namespace: Name,
  { required, reason }: { required: boolean; reason?: string },
): Promise<void> {
  const { actor } = requireScope(context.principal, "admin", namespace);
  const { ports } = await partitionOf(context, namespace);
  // One that only the state has is written into the file again.
  if (required === (await needsApproval(required ? ports.tree : servedTree(ports), namespace))) return;
  const remembered = [rememberApproval(namespacePath(namespace), required)];
  const change = { action: required ? "approval-required" : "approval-waived", detail: withReason(undefined, reason) };
  await editNamespace(ports, namespace, { actor, remembered, ...change }, (file) => {
    file.needs_approval = required || undefined;
  });
}

async function warnOfEmptyNamespace({ partitions }: AdminContext, namespace: Name): Promise<string | undefined> {
  // Not the index, which a Worker may still be building.
  for (const partition of [partitions.public, await partitions.private()])
    for (const kind of ["module", "provider"] as const)
      if (partition && (await listAll(partition.ports.tree, packageFolder(kind, namespace))).length > 0)
        return undefined;
  return `This registry has no package of its own in ${namespace} so far. Check its spelling. For mirrored packages, name their upstream's host.`;
}

/** What `approval` does. */
export const APPROVAL_OPERATIONS = {
  listApprovalSettings: operation({
    request: "GET /admin/approval/settings",
    summary: "The namespaces and upstreams whose new versions wait for approval",
    right: "reviewer",
    input: NO_INPUT,
    output: [
      "Those that the caller reviews.",
      z.object({ namespaces: z.array(z.string()), upstreams: z.array(z.string()) }),
    ],
    async run({ partitions, principal, mirror }) {
      const paths: string[] = [];
      for (const { index } of await partitionsShown(partitions, partitions.public))
        paths.push(...(await (await index()).pathsUnder("namespaces/", { state: "pending", limit: MOST_PATHS })));
      const files = paths.map(treeFileAt);
      const namespaces = files.flatMap((file) => (file?.kind === "namespace" ? file.namespace : []));
      const { reviewed } = (await mirror().settings.policy.read()).policy;
      return {
        namespaces: namespaces.filter((name) => permits(principal, "approve", name)).sort(),
        upstreams: permits(principal, "approve", EVERYTHING) ? reviewed.toSorted() : [],
      };
    },
  }),
  setApproval: operation({
    request: "POST /admin/approval/settings",
    summary: "Have a namespace's or an upstream's new versions wait for approval, or end that",
    right: "admin",
    input: z.strictObject({ subject: subjectSchema, required: z.boolean(), ...WHY }),
    output: ["It is set.", z.object({ warning: warningSchema })],
    async run(context, { subject, ...setting }) {
      if ("host" in subject) {
        await setUpstreamApproval(context, subject.host, setting);
        return { warning: setting.required ? await warnOfUnknownHost(context, subject.host) : undefined };
      }
      await setNamespaceApproval(context, subject.namespace, setting);
      return { warning: setting.required ? await warnOfEmptyNamespace(context, subject.namespace) : undefined };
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
