import { limitAsync } from "es-toolkit";
import { messageOf, RegistryError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import type { PackageChange } from "../domain/package-edit.ts";
import { HOUR, isoTime } from "../domain/time.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { MirrorStores } from "../ports/mirror-stores.ts";
import { ENGINE_TREE, type PendingChange, STATE_TREE } from "../ports/outbox.ts";
import type { Ports } from "../ports/ports.ts";
import type { Clock } from "../ports/runtime.ts";
import type { Tree, TreeContent } from "../ports/tree.ts";
import { inFile } from "./read-tree.ts";

// A change to a file and its audit events land together: the events go into the outbox, the file is written, and
// they move on to the log. If a process dies in between, the file's hash shows whether the change was made.

/** No write takes this long, so a change that is still not made never will be. */
const ABANDONED_AFTER = HOUR;
/** A Worker may have six connections open. */
export const AT_ONCE = 6;

export type ChangePorts = Pick<Ports, "outbox" | "hasher" | "clock" | "log"> & {
  tree: Pick<Tree, "read">;
  /** As in `PendingChange`. Absent for the data tree. */
  treeName?: string;
};

export type WritePorts = ChangePorts & { tree: Pick<Tree, "write"> };

/** What the state records of a change. */
export type Logged = Pick<PendingChange, "events"> & Partial<Pick<PendingChange, "remembered">>;

export interface FileChange extends Logged {
  path: string;
  /** Undefined if the file is removed. */
  bytes: Uint8Array | undefined;
  /** Returns false, with nothing changed, if someone else wrote first. */
  write(): Promise<boolean>;
}

export function eventOf(clock: Clock, actor: string, subject: string, change: PackageChange): AuditEvent {
  return { time: isoTime(clock.now()), actor, subject, ...change };
}

function hashOf({ hasher }: Pick<Ports, "hasher">, bytes: Uint8Array | undefined): string {
  return bytes ? hasher.sha256(bytes) : "";
}

async function isMade(ports: ChangePorts, { path, sha256 }: PendingChange): Promise<boolean> {
  return hashOf(ports, (await ports.tree.read(path))?.bytes) === sha256;
}

/** The change that gave a file these bytes, if it still waits in the outbox. */
export async function pendingChangeTo(
  ports: Pick<ChangePorts, "outbox" | "hasher" | "treeName">,
  path: string,
  bytes: Uint8Array | undefined,
): Promise<PendingChange | undefined> {
  const pending = (await ports.outbox.pending([path])).filter(({ tree }) => tree === (ports.treeName ?? ""));
  const sha256 = pending.length > 0 && hashOf(ports, bytes);
  return pending.findLast((change) => change.sha256 === sha256);
}

/** Reads a file that is about to be changed. An earlier change must reach the log first, while its hash still shows. */
export async function readForChange(ports: ChangePorts, path: string): Promise<TreeContent | undefined> {
  const content = await inFile(path, () => ports.tree.read(path));
  const earlier = await pendingChangeTo(ports, path, content?.bytes);
  if (earlier) await ports.outbox.commit([earlier]);
  return content;
}

/** Moves the changes that were made to the log, and drops the others. What fails here is left to `settleChanges`. */
async function conclude({ outbox, log }: ChangePorts, made: PendingChange[], unmade: PendingChange[]): Promise<void> {
  try {
    if (made.length > 0) await outbox.commit(made);
    if (unmade.length > 0) await outbox.discard(unmade);
  } catch (error) {
    log.warn(`The audit log will be brought up to date later: ${messageOf(error)}`);
  }
}

/** A write may fail after it has taken effect, as when a bucket's answer is lost. Undefined if that is not known. */
async function attempt(
  ports: ChangePorts,
  { write }: FileChange,
  pending: PendingChange,
): Promise<{ isMade?: boolean; error?: unknown }> {
  try {
    return { isMade: await write() };
  } catch (error) {
    const found = await isMade(ports, pending).catch(() => undefined);
    if (found !== undefined) return { isMade: found, error: found ? undefined : error };
    if (error instanceof RegistryError) return { isMade: false, error };
    const message = `It is not known whether ${pending.path} was changed. Check with \`status\`, or try again.`;
    ports.log.error(`${pending.path}: ${messageOf(error)}`);
    return { error: new RegistryError("not-ready", message, { cause: error }) };
  }
}

/** Makes changes to several files. One that fails does not stop the others. If this throws, none was made. */
export async function changeFiles(
  ports: ChangePorts,
  changes: readonly FileChange[],
): Promise<{ isMade?: boolean; error?: unknown }[]> {
  const [tree, startedAt] = [ports.treeName ?? "", ports.clock.now()];
  const pending = changes.map(({ path, bytes, events, remembered = [] }): PendingChange => {
    const sha256 = hashOf(ports, bytes);
    return { id: crypto.randomUUID(), tree, path: path.toLowerCase(), sha256, startedAt, events, remembered };
  });
  const isLogged = ({ events, remembered }: PendingChange): boolean => events.length + remembered.length > 0;
  if (pending.some(isLogged)) await ports.outbox.add(pending.filter(isLogged));

  const attemptAt = (change: FileChange, at: number): ReturnType<typeof attempt> =>
    attempt(ports, change, pending[at] as PendingChange);
  const results = await Promise.all(changes.map(limitAsync(attemptAt, AT_ONCE)));
  const those = (made: boolean): PendingChange[] =>
    pending.filter((change, at) => isLogged(change) && results[at]?.isMade === made);
  await conclude(ports, those(true), those(false));
  return results;
}

/** Returns false, with nothing changed or logged, if someone else wrote first. */
export async function changeFile(ports: ChangePorts, change: FileChange): Promise<boolean> {
  const [result] = await changeFiles(ports, [change]);
  if (result?.error !== undefined) throw result.error;
  return result?.isMade === true;
}

/** `Tree.write`, with what the state records of it. */
export function writeLogged(
  ports: WritePorts,
  path: string,
  bytes: Uint8Array,
  expectedStamp: string | undefined,
  logged: Logged,
): Promise<boolean> {
  return changeFile(ports, { path, bytes, ...logged, write: () => ports.tree.write(path, bytes, expectedStamp) });
}

interface SettleOptions {
  /** Without them, only changes to the data tree are settled. */
  mirrors?: MirrorStores;
  paths?: readonly string[];
}

/** Finishes the changes that a process left in the outbox. Returns those that were made and still cannot be logged. */
export async function settleChanges(
  ports: ChangePorts,
  { mirrors, paths }: SettleOptions = {},
): Promise<PendingChange[]> {
  function treeNamed(name: string): ChangePorts["tree"] | undefined {
    if (name === "") return ports.tree;
    if (name === STATE_TREE) return undefined;
    return name === ENGINE_TREE ? mirrors?.engine.records : mirrors?.upstream(name as Host).tree;
  }

  const made = new Map<string, PendingChange>();
  const abandoned: PendingChange[] = [];
  for (const change of await ports.outbox.pending(paths)) {
    const tree = treeNamed(change.tree);
    const found = tree && (await isMade({ ...ports, tree }, change).catch(() => undefined));
    if (found) made.set(`${change.tree} ${change.path}`, change);
    else if (found === false && ports.clock.now() - change.startedAt > ABANDONED_AFTER) abandoned.push(change);
  }
  try {
    if (made.size > 0) await ports.outbox.commit([...made.values()]);
    made.clear();
    if (abandoned.length > 0) await ports.outbox.discard(abandoned);
  } catch {
    // The caller is told of what is left, and the next call tries again.
  }
  return [...made.values()];
}
