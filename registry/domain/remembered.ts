import { isEqual } from "es-toolkit";
import { RegistryError } from "./errors.ts";
import { groupBy } from "./lists.ts";
import { isSigned, isWithdrawnByPerson } from "./package-entry.ts";
import { UPLOAD_SCHEME, type Withdrawal } from "./package-schema.ts";
import { canonicalVersion, distinctVersions, newestFirst, withoutBuild } from "./version.ts";

// The state remembers each version that this registry wrote, so that an older tree, as from `git checkout`, neither
// frees its number nor ends its withdrawal. Entries are taken as they stand in the file, valid or not.

/** An entry of a package's `versions`, with whatever fields it has. */
export type Entry = Record<string, unknown> & { version: string; withdrawn?: Withdrawal };

export interface RememberedVersion {
  /** Of the package's file. remembered-keys.ts has the records of other files. */
  path: string;
  /** Canonical. */
  version: string;
  /** From `recordOf`. */
  content: string;
  /** Whether the operator withdrew it. */
  isWithdrawn: boolean;
  /** The operator means it to be missing, so that is not reported. */
  isDismissed: boolean;
  /** Read only when needed. A write without it keeps the stored one. */
  entry?: Entry;
}

/**
 * What a file lacks of a remembered version: its whole entry, what the crawler recorded in it, or its withdrawal.
 * A namespace's file may lack a decision, and a key file a revocation.
 */
export interface Loss {
  version: string;
  kind: "upload" | "crawled" | "content" | "withdrawal" | "decision" | "revocation";
}

const UPLOAD = "upload";
/** Ends the `content` of an imported version that is withdrawn only as long as its entry names the revoked signer. */
const SIGNED = " signed";

function entriesIn(json: unknown): Entry[] {
  const versions = (json as { versions?: unknown } | null | undefined)?.versions;
  return Array.isArray(versions) ? versions.filter((entry) => typeof entry?.version === "string") : [];
}

/** The entry that is served for each canonical version. */
export function servedEntries(json: unknown): Map<string, Entry> {
  return distinctVersions(entriesIn(json));
}

/** What a version installs, as words: a commit, an upload's hash, or each platform's checksum. Empty for a bare tag. */
function contentOf({ targets, shasums_url, uploaded_content, commit }: Entry): string {
  if (!Array.isArray(targets))
    return uploaded_content ? `${UPLOAD} ${uploaded_content}` : String(commit ?? "").toLowerCase();
  const zips = targets.map((target) => `${target?.os}_${target?.arch}:${target?.shasum}`.toLowerCase()).sort();
  return (String(shasums_url).startsWith(UPLOAD_SCHEME) ? [UPLOAD, ...zips] : zips).join(" ");
}

const isUpload = (content: string): boolean => content.startsWith(`${UPLOAD} `);

/** Starts each word that says what the crawler has added to an entry, and not what the version installs. */
const MARK = "+";

/** The one mark that is no loss when it is missing: an older tree may lack the key too, and the version still installs. */
const HAD_SIGNER = ` ${MARK}signer`;

/** `contentOf`, with a word for each kept copy, one if `isWithdrawn`, and one if it is signed. */
function recordOf(entry: Entry, isWithdrawn: boolean): string {
  const content = contentOf(entry);
  if (isUpload(content)) return content;
  const files = Array.isArray(entry.targets) ? entry.targets : [entry];
  const copies = files.flatMap((file) => (file?.kept ? `${MARK}kept:${file.os ?? ""}_${file.arch ?? ""}` : []));
  const record = [content, ...copies.sort(), isWithdrawn && `${MARK}withdrawn`].filter(Boolean).join(" ");
  return isSigned(entry) ? record + HAD_SIGNER : record;
}

function withoutMarks(record: string): string {
  return record
    .split(" ")
    .filter((word) => !word.startsWith(MARK))
    .join(" ");
}

/** A crawled version may gain a pin or a platform. An upload never changes. */
function includes(content: string, earlier: string): boolean {
  if (earlier.endsWith(SIGNED)) return includes(content, earlier.slice(0, -SIGNED.length));
  if (content === earlier || earlier === "") return true;
  const words = content.split(" ");
  return !isUpload(earlier) && earlier.split(" ").every((word) => words.includes(word));
}

/** With `withdraw`. A withdrawal that was written by hand may be taken back by hand. */
const isWithdrawnByOperator = (entry: Entry | undefined): boolean => entry?.withdrawn?.by === "operator";

/** Whether a version is signed, or was until the tree went back. It must have its entry. */
export function wasSigned({ content, entry }: RememberedVersion): boolean {
  return content.includes(HAD_SIGNER) || (entry !== undefined && isSigned(entry));
}

export const isEntryLost = ({ kind }: Loss): boolean => kind === "upload" || kind === "crawled";

function lossOf({ version, content, isWithdrawn }: RememberedVersion, entry: Entry | undefined): Loss | undefined {
  if (!entry) return { version, kind: isUpload(content) ? "upload" : "crawled" };
  const hasLostSigner = content.endsWith(SIGNED) && !isSigned(entry);
  if (hasLostSigner || !includes(recordOf(entry, entry.withdrawn !== undefined), content.replace(HAD_SIGNER, "")))
    return { version, kind: "content" };
  return isWithdrawn && !isWithdrawnByPerson(entry) ? { version, kind: "withdrawal" } : undefined;
}

/** `json` is undefined for a file that is gone. */
export function lossesIn(json: unknown, remembered: readonly RememberedVersion[]): Loss[] {
  if (remembered.length === 0) return [];
  const entries = servedEntries(json);
  return remembered.flatMap((one) => lossOf(one, entries.get(one.version)) ?? []);
}

export function withoutDismissed(losses: readonly Loss[], remembered: readonly RememberedVersion[]): Loss[] {
  const meant = new Set(remembered.flatMap(({ version, isDismissed }) => (isDismissed ? version : [])));
  return losses.filter((loss) => !isEntryLost(loss) || !meant.has(loss.version));
}

/** Undoes these losses in a package's JSON. Each remembered version must have its entry. */
export function putBack(json: unknown, losses: readonly Loss[], remembered: readonly RememberedVersion[]): void {
  const file = json as { versions?: (Entry | null)[] | null };
  const kept = new Map(remembered.map(({ version, entry }) => [version, entry as Entry]));
  const spellings = groupBy(entriesIn(json), ({ version }) => canonicalVersion(version));
  const replacements = new Map<Entry | null, Entry[]>();
  const lost: Entry[] = [];
  for (const { version, kind } of losses) {
    const entry = structuredClone(kept.get(version) as Entry);
    const present = spellings.get(version) ?? [];
    if (kind === "withdrawal") for (const other of present) other.withdrawn = entry.withdrawn;
    else if (kind === "content") {
      const withdrawn = isWithdrawnByOperator(entry) ? undefined : distinctVersions(present).get(version)?.withdrawn;
      for (const other of present) replacements.set(other, []);
      replacements.set(present[0] as Entry, [withdrawn ? { ...entry, withdrawn } : entry]);
    } else lost.push(entry);
  }

  if (replacements.size + lost.length === 0) return;
  const versions = (file.versions ?? []).flatMap((entry): (Entry | null)[] => replacements.get(entry) ?? [entry]);
  // Oldest first, so that each finds its place near the head of the list.
  for (const entry of lost.sort(newestFirst).reverse()) {
    const position = versions.findIndex((other) => typeof other?.version === "string" && newestFirst(entry, other) < 0);
    versions.splice(position < 0 ? versions.length : position, 0, entry);
  }
  file.versions = versions;
}

/**
 * The losses that the next edit of the file undoes. A listed upload waits to be published again, since someone may have
 * removed it on purpose. A crawled version would be found again anyway.
 */
export function recoverable(json: unknown, losses: readonly Loss[], remembered: readonly RememberedVersion[]): Loss[] {
  if (json === undefined) return [];
  const isPublished = (json as { published?: unknown }).published === true;
  const withdrawn = new Set(remembered.flatMap(({ version, isWithdrawn }) => (isWithdrawn ? version : [])));
  return losses.filter(({ version, kind }) =>
    kind === "upload" ? isPublished && withdrawn.has(version) : kind !== "crawled" || !isPublished,
  );
}

function toRemember(path: string, version: string, entry: Entry): RememberedVersion {
  const isWithdrawn = isWithdrawnByOperator(entry);
  const content = recordOf(entry, entry.withdrawn?.by === "crawler" || entry.withdrawn?.by === "registry");
  return { path, version, content, isWithdrawn, isDismissed: false, entry };
}

export function dismissed(remembered: readonly RememberedVersion[]): RememberedVersion[] {
  return remembered.map((one) => ({ ...one, isDismissed: true }));
}

/**
 * What an edit has made worth remembering. An imported version is left to the tree until it is pinned, copied,
 * withdrawn or found to be signed.
 */
export function rememberedAfterEdit(
  path: string,
  [before, after]: [Map<string, Entry>, Map<string, Entry>],
  remembered: readonly RememberedVersion[],
  withdrawn: ReadonlySet<string | undefined>,
): RememberedVersion[] {
  const known = new Map(remembered.map((one) => [one.version, one]));
  const changed = [...after].flatMap(([version, entry]) => {
    const old = before.get(version);
    if (old && isEqual(old, entry) && !known.get(version)?.isDismissed) return [];
    const isRevoked = known.get(version)?.content.endsWith(SIGNED) || (withdrawn.has(version) && !entry.withdrawn);
    const now = toRemember(path, version, entry);
    if (isRevoked && isSigned(entry)) return { ...now, content: now.content + SIGNED };
    const isOurs =
      !old || known.has(version) || now.isWithdrawn || toRemember(path, version, old).content !== now.content;
    const hadSigner = known.get(version)?.content.includes(HAD_SIGNER) && !isSigned(entry);
    return isOurs ? { ...now, content: now.content + (hadSigner ? HAD_SIGNER : "") } : [];
  });
  const removed = remembered.filter(({ version }) => before.has(version) && !after.has(version));
  return [...changed, ...dismissed(removed)];
}

function otherContentError(name: string, version: string): RegistryError {
  return new RegistryError(
    "conflict",
    `${name} ${version} was listed with other content, which the data tree has lost. A version never changes: bring back the same content, or use a new version.`,
  );
}

/** Refuses an edit that gives a lost number other content. `lost` are those that the file lacked when it was read. */
export function requireSameContent(
  name: string,
  lost: readonly RememberedVersion[],
  [before, after]: [Map<string, Entry>, Map<string, Entry>],
): void {
  const numbers = new Map(lost.map((one) => [withoutBuild(one.version), one]));
  const exact = new Map(lost.map((one) => [one.version, one]));
  for (const [version, entry] of after) {
    const isNew = !before.has(version);
    const earlier = exact.get(version) ?? (isNew ? numbers.get(withoutBuild(version)) : undefined);
    if (!earlier) continue;
    if (earlier.version !== version || !includes(contentOf(entry), withoutMarks(earlier.content)))
      throw otherContentError(name, earlier.version);
    if (isNew && earlier.isWithdrawn)
      throw new RegistryError("conflict", `${name} ${version} was withdrawn. Publish a new version.`);
  }
}

/** Whether a package took uploads, so that no repository may have its address, even while its file is gone. */
export function wasUploaded(remembered: readonly RememberedVersion[]): boolean {
  return remembered.some(({ content, isDismissed }) => isUpload(content) && !isDismissed);
}

/**
 * What to remember of a file that `sync` brings, or removes. It may bring the result of `reindex` or `reinstate`,
 * so it decides, except that it cannot change an upload or drop a pin.
 */
export function rememberedAfterCopy(
  name: string,
  path: string,
  json: unknown,
  remembered: readonly RememberedVersion[],
): RememberedVersion[] {
  if (json === undefined) return dismissed(remembered);
  const known = new Map(remembered.map((one) => [one.version, one]));
  return [...servedEntries(json)].flatMap(([version, entry]) => {
    const [old, now] = [known.get(version), toRemember(path, version, entry)];
    if (!old) return isUpload(now.content) || now.isWithdrawn ? now : [];
    const isSame = [now.content, now.content + SIGNED].includes(old.content);
    if (!isSame && isUpload(old.content)) {
      const message = `${name} ${version} was uploaded here with other content, and a version never changes. Publish a new one.`;
      throw new RegistryError("conflict", message);
    }
    const [earlier, later] = [withoutMarks(old.content), withoutMarks(now.content)];
    if (earlier !== later && includes(earlier, later)) return [];
    return isSame && now.isWithdrawn === old.isWithdrawn && !old.isDismissed ? [] : now;
  });
}

/** What to remember of a file that an earlier release wrote. Imported entries have neither a commit nor a signer. */
export function rememberedOfEarlier(path: string, json: unknown): RememberedVersion[] {
  return [...servedEntries(json)]
    .filter(([, entry]) => entry.commit || entry.signer || entry.uploaded_content || isWithdrawnByOperator(entry))
    .map(([version, entry]) => toRemember(path, version, entry));
}
