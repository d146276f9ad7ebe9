import { type Address, addressOf, nameOf } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { unlessThrown } from "../domain/errors.ts";
import { parseJson } from "../domain/json-file.ts";
import { groupBy } from "../domain/lists.ts";
import { type Loss, type RememberedVersion, rememberedOfEarlier, wasDeleted } from "../domain/remembered.ts";
import { packagePath, treeFileAt } from "../domain/tree-paths.ts";
import { respellFile } from "../domain/tree-spelling.ts";
import { nameVersions, newestFirst } from "../domain/version.ts";
import { isEntryLost, lossesIn, putBack, withoutDismissed } from "../domain/version-losses.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree, TreeContent } from "../ports/tree.ts";
import { rememberedOfEarlierKeys, withRememberedDecisions, withRememberedRevocations } from "./key-losses.ts";
import { pendingChangeTo } from "./logged-change.ts";

const PATHS_PER_PAGE = 5000;
const ADOPTED_AT_ONCE = 50;

export type LossPorts = Pick<Ports, "remembered" | "outbox" | "hasher">;

/** A package's JSON in the spelling that edits use, or null if it cannot be parsed. */
export function packageJsonIn(path: string, bytes: Uint8Array): unknown {
  return unlessThrown(() => respellFile(treeFileAt(path), parseJson(bytes))) ?? null;
}

export interface Comparison {
  /** Those to report. */
  losses: Loss[];
  /** A package's versions, with their entries if anything is lost. */
  remembered: RememberedVersion[];
  /** The file as it is served: with its pins, checksums, withdrawals, revocations and retirements. */
  bytes: Uint8Array | undefined;
}

/** Compares a file with what the state remembers. One that cannot be parsed has a problem of its own. */
export async function compareWithState(
  ports: LossPorts,
  path: string,
  bytes: Uint8Array | undefined,
  known?: RememberedVersion[],
): Promise<Comparison> {
  const file = treeFileAt(path);
  if (file?.kind === "key") return { ...(await withRememberedRevocations(ports, file.owner, bytes)), remembered: [] };
  if (file?.kind === "namespace" && known?.length !== 0)
    return { ...(await withRememberedDecisions(ports, path, bytes)), remembered: [] };
  let remembered = known ?? (await ports.remembered.of([path]));
  const json = remembered.length > 0 && bytes ? packageJsonIn(path, bytes) : undefined;
  if (json === null || lossesIn(json, remembered).length === 0) return { losses: [], remembered, bytes };

  // The file may be ahead of the state by a change that is under way. That is asked first, since it moves on to the state.
  const pending = (await pendingChangeTo(ports, path, bytes))?.remembered ?? [];
  const latest = new Map((await ports.remembered.of([path], { withEntries: true })).map((one) => [one.version, one]));
  for (const one of pending) latest.set(one.version, { ...one, entry: one.entry ?? latest.get(one.version)?.entry });
  remembered = [...latest.values()];

  const losses = lossesIn(json, remembered);
  const altered = losses.filter((loss) => !isEntryLost(loss));
  putBack(json, altered, remembered);
  const served = altered.length > 0 ? encodeText(JSON.stringify(json)) : bytes;
  return { losses: withoutDismissed(losses, remembered), remembered, bytes: served };
}

/** Starts the stamp of a namespace's file that is gone, and whose decisions are served from the state. */
export const GONE_STAMP = "gone:";

/** The tree as it is served, for readers that have no index. */
export function servedTree(ports: LossPorts & Pick<Ports, "tree">): Tree {
  const { tree } = ports;
  async function read(path: string): Promise<TreeContent | undefined> {
    const content = await tree.read(path);
    const kind = treeFileAt(path)?.kind;
    if (kind !== "namespace" && !(content && (kind === "package" || kind === "key"))) return content;
    const { bytes } = await compareWithState(ports, path, content?.bytes);
    return bytes && { bytes, stamp: content?.stamp ?? GONE_STAMP };
  }
  return { list: tree.list, write: tree.write, read };
}

/** Whether a package has a file, or has lost one with a tombstone, whose number no upstream may answer for. */
export async function holdsAddress(
  { tree, remembered }: Pick<Ports, "tree" | "remembered">,
  address: Address,
): Promise<boolean> {
  const path = packagePath(address);
  return (await tree.read(path)) !== undefined || (await remembered.of([path])).some(wasDeleted);
}

/** Every file that has a remembered version which is not dismissed, a page at a time. */
export async function* rememberedPaths({ remembered }: Pick<Ports, "remembered">): AsyncGenerator<string[]> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const paths = await remembered.pathsAfter(after, PATHS_PER_PAGE);
    if (paths.length > 0) yield paths;
    after = paths[PATHS_PER_PAGE - 1];
  }
}

/** Remembers the versions and keys that an earlier release wrote, from the files as they are. Then it costs a query. */
export async function adoptEarlierVersions(
  { remembered, tree }: Pick<Ports, "remembered" | "tree">,
  signal?: AbortSignal,
): Promise<void> {
  while (!signal?.aborted) {
    const subjects = await remembered.earlierSubjects(ADOPTED_AT_ONCE);
    if (subjects.length === 0) return;
    const versions: RememberedVersion[][] = [];
    for (const path of subjects.flatMap((subject) => addressOf(subject) ?? []).map(packagePath)) {
      const content = await tree.read(path).catch(() => undefined);
      versions.push(rememberedOfEarlier(path, content && packageJsonIn(path, content.bytes)));
    }
    for (const owner of subjects.flatMap((subject) => nameOf(/^keys:([^/]+)/.exec(subject)?.[1]) ?? []))
      versions.push(await rememberedOfEarlierKeys(tree, owner));
    await remembered.adopt(subjects, versions.flat());
  }
}

/** What each kind of loss means, and the way back. */
export const LOSS_REMEDIES: Record<Loss["kind"], string> = {
  upload: "It was uploaded, and is missing from the data tree. Restore the file, or publish the same content again.",
  crawled: "It was listed, and is missing from the data tree. Restore the file, or let the crawler put it back.",
  content:
    "Its entry in the data tree has lost or changed its pin, its checksums, its kept copy, its deletion or a withdrawal by the crawler. It is served as it was recorded, and the package's next change repairs the file.",
  withdrawal:
    "Its withdrawal is missing from the data tree, and stays in force. `withdraw` writes it there again, and `reinstate` ends it.",
  decision:
    "That is missing from the file, and stays in force. Restore the file, or run `key revoke` or `key retire` again.",
  approval:
    "That is missing from the file, and stays in force. `approval require` writes it there again, and `approval waive` ends it.",
  revocation:
    "Its revocation is missing from the file, and stays in force. Restore the file, or `key add` the key again.",
};

export function describeLosses(losses: readonly Loss[]): string {
  const groups = groupBy(losses.toSorted(newestFirst), ({ kind }) => kind);
  return Array.from(
    groups,
    ([kind, lost]) =>
      `${kind === "decision" || kind === "revocation" ? "Key " : ""}${nameVersions(lost.map(({ version }) => version))}: ${LOSS_REMEDIES[kind]}`,
  ).join(" ");
}

export function describeGoneFile(losses: readonly Loss[]): string {
  const versions = nameVersions(losses.toSorted(newestFirst).map(({ version }) => version));
  const remedy = losses.some(({ kind }) => kind === "upload") ? "publish the same content" : "`add` its repository";
  return `Its file is gone from the data tree, with ${versions}. Restore the file, or ${remedy} again. If it was removed on purpose, run \`forget\`.`;
}
