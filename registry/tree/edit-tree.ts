import { noop } from "es-toolkit";
import { type Address, formatAddress, type Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { formatJson, parseJson } from "../domain/json-file.ts";
import { type NamespaceFile, readNamespaceFile } from "../domain/namespace-file.ts";
import { type PackageChange, PackageEdit } from "../domain/package-edit.ts";
import { isDeleted, lacksApproval } from "../domain/package-entry.ts";
import { requireCrawled } from "../domain/publication.ts";
import type { Loss } from "../domain/remembered.ts";
import {
  entriesIn,
  rememberedAfterEdit,
  requireSameContent,
  servedEntries,
  wasUploaded,
} from "../domain/remembered.ts";
import { nameDecision, rememberDecision } from "../domain/remembered-keys.ts";
import { isoTime } from "../domain/time.ts";
import { requireTombstonesKept } from "../domain/tombstone.ts";
import { namespacePath, packagePath, treeFileAt } from "../domain/tree-paths.ts";
import { respellFile } from "../domain/tree-spelling.ts";
import { canonicalVersion } from "../domain/version.ts";
import { isEntryLost, lossesIn, putBack, recoverable } from "../domain/version-losses.ts";
import type { Entry } from "../domain/version-record.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { requireReadable, requireRoomToWithdraw } from "./check-edit.ts";
import { eventOf, type Logged, readForChange, type WritePorts, writeLogged } from "./logged-change.ts";
import { servedTree } from "./losses.ts";
import { inFile, needsApproval } from "./read-tree.ts";

const ATTEMPTS = 20;

export type EditPorts = Pick<Ports, "tree" | "auditLog" | "outbox" | "remembered" | "hasher" | "clock" | "log">;

/** A file's new JSON, and what the state records of the change. */
export type Edited = Logged & { json: unknown };

/**
 * Reads, changes and writes a JSON file, starting over if someone else wrote in between. An unchanged file with nothing
 * to record is left untouched. Returns whether it was written. If it throws, nothing has changed.
 */
export async function editJsonFile(
  ports: WritePorts,
  path: string,
  change: (json: unknown) => Edited | Promise<Edited>,
): Promise<boolean> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const content = await readForChange(ports, path);
    const json = content && (await inFile(path, () => respellFile(treeFileAt(path), parseJson(content.bytes))));
    const before = JSON.stringify(json);
    const { json: after, events, remembered = [] } = await change(json);
    if (JSON.stringify(after) === before && events.length + remembered.length === 0) return false;
    const bytes = formatJson(after, content?.bytes);
    await requireReadable(path, bytes, content?.bytes);
    if (events.some(({ action }) => action === "version-added" || action === "version-held"))
      requireRoomToWithdraw(path, bytes);
    if (await writeLogged(ports, path, bytes, content?.stamp, { events, remembered })) return true;
  }
  throw new RegistryError("conflict", `${path} keeps being changed by another process. Try again.`);
}

/** Logs events that change nothing, such as refusals. */
export async function recordChanges(
  { auditLog, clock }: Pick<Ports, "auditLog" | "clock">,
  actor: string,
  subject: string,
  changes: readonly PackageChange[],
): Promise<void> {
  await auditLog.append(changes.map((change) => eventOf(clock, actor, subject, change)));
}

/** Applies a change to a package's JSON, which is undefined for a new package. No change ends a deletion. */
export async function applyEdit(
  address: Address,
  json: unknown,
  change: (edit: PackageEdit) => void,
): Promise<PackageEdit> {
  const before = entriesIn(json).map((entry) =>
    isDeleted(entry) ? structuredClone(entry) : { version: entry.version },
  );
  const edited = await inFile(packagePath(address), () => {
    const edit = new PackageEdit(address.kind, json === undefined ? { versions: [] } : json);
    if (json === undefined) edit.record({ action: "package-added" });
    change(edit);
    return edit;
  }).catch((error: Error) => {
    // A refusal that names the package is not about its file.
    const { cause } = error;
    const isRefusal = cause instanceof RegistryError && cause.code !== "invalid-file";
    throw isRefusal && cause.message.includes(formatAddress(address)) ? cause : error;
  });
  requireTombstonesKept(formatAddress(address), before, entriesIn(edited.json));
  return edited;
}

/** Who the audit log names for what is put back from the state. */
export const RECOVERY_ACTOR = "registry";
export const RECOVERED: Record<Loss["kind"], string> = {
  upload: "its entry",
  crawled: "its entry",
  content: "what the crawler had recorded",
  withdrawal: "its withdrawal",
  decision: "that decision",
  approval: "that it needs approval",
  revocation: "its revocation",
};

/**
 * Undefined for all. Where approval was waived, a version that lacked it still waits when it comes in again, by
 * `reindex` or after its entry was lost.
 */
async function versionsToHold(
  ports: EditPorts,
  address: Address,
  entries: ReadonlyMap<string, Entry>,
  losses: readonly Loss[],
): Promise<string[] | undefined> {
  if (await needsApproval(servedTree(ports), address.namespace)) return undefined;
  const records = losses.some(isEntryLost)
    ? await ports.remembered.of([packagePath(address)], { withEntries: true })
    : [];
  const earlier = new Map([...records.map(({ version, entry }) => [version, entry] as const), ...entries]);
  return [...earlier].flatMap(([version, entry]) => (lacksApproval(entry) ? version : []));
}

/**
 * The one way to change a package. It returns what changed, which also goes to the audit log. What the file has lost
 * since an earlier edit is put back first, and only `reindex` gives a number other content.
 */
export async function editPackage(
  ports: EditPorts,
  address: Address,
  { actor, create = false }: { actor: string; create?: boolean },
  change: (edit: PackageEdit) => void,
): Promise<PackageChange[]> {
  const [path, name] = [packagePath(address), formatAddress(address)];
  let changes: PackageChange[] = [];
  await editJsonFile(ports, path, async (json) => {
    if (json === undefined && !create)
      throw new RegistryError("not-found", `${path}: ${name} is not in this registry.`);
    const remembered = await ports.remembered.of([path]);
    const losses = lossesIn(json, remembered);
    const recovered = recoverable(json, losses, remembered);
    if (recovered.length > 0) {
      // An invalid file is refused as it stands.
      await applyEdit(address, json, noop);
      putBack(json, recovered, await ports.remembered.of([path], { withEntries: true }));
    }

    const before = structuredClone(servedEntries(json));
    const edit = await applyEdit(address, json, change);
    if (json === undefined && !edit.json.published) requireCrawled(address, { published: wasUploaded(remembered) });
    if (edit.changes.some(({ action }) => action === "version-added"))
      edit.holdAdded(isoTime(ports.clock.now()), await versionsToHold(ports, address, before, losses));
    const after = servedEntries(edit.json);
    changes = edit.changes;

    const lost = new Set(losses.flatMap(({ version, kind }) => (kind === "withdrawal" ? [] : version)));
    for (const { action, version = "" } of changes)
      if (action === "version-reindexed") lost.delete(canonicalVersion(version) ?? "");
    requireSameContent(
      name,
      remembered.filter(({ version }) => lost.has(version)),
      [before, after],
    );

    const events = [
      ...recovered.map(({ version, kind }) => {
        const detail = `The data tree had lost ${RECOVERED[kind]}.`;
        return eventOf(ports.clock, RECOVERY_ACTOR, name, { action: "version-recovered", version, detail });
      }),
      ...changes.map((one) => eventOf(ports.clock, actor, name, one)),
    ];
    const withdrawn = new Set(
      changes.flatMap(({ action, version = "" }) => (action === "version-withdrawn" ? canonicalVersion(version) : [])),
    );
    return { json: edit.json, events, remembered: rememberedAfterEdit(path, [before, after], remembered, withdrawn) };
  });
  return changes;
}

/** Changes a namespace's file in place. The change, and its effects on packages, are logged only if it made a difference. */
export async function editNamespace(
  ports: EditPorts,
  namespace: Name,
  {
    actor,
    effects = [],
    remembered = [],
    ...logged
  }: PackageChange & Partial<Pick<Logged, "remembered">> & { actor: string; effects?: readonly AuditEvent[] },
  change: (file: NamespaceFile) => void,
): Promise<boolean> {
  const path = namespacePath(namespace);
  return editJsonFile(ports, path, (stored) =>
    inFile(path, () => {
      const [json, before] = [stored === undefined ? {} : stored, JSON.stringify(stored)];
      const earlier = new Set(readNamespaceFile(json).keys?.map(nameDecision));
      change(json as NamespaceFile);
      const decisions = readNamespaceFile(json).keys?.filter((decision) => !earlier.has(nameDecision(decision)));
      const isChange = JSON.stringify(json) !== before || remembered.length > 0;
      return {
        json,
        remembered: [...remembered, ...(decisions ?? []).map((decision) => rememberDecision(path, decision))],
        events: isChange ? [eventOf(ports.clock, actor, namespace, logged), ...effects] : [],
      };
    }),
  );
}

/** A tree that calls `afterWrite` for each file that it has written. The write stands, so that must not throw. */
export function withWriteHook<T extends Tree>(tree: T, afterWrite: (path: string) => void | Promise<void>): T {
  const write: Tree["write"] = async (path, bytes, expectedStamp) => {
    const written = await tree.write(path, bytes, expectedStamp);
    if (written) await afterWrite(path);
    return written;
  };
  return { ...tree, write };
}
