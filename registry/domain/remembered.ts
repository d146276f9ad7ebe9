import { isEqual } from "es-toolkit";
import { RegistryError } from "./errors.ts";
import { isDeleted, isSigned } from "./package-entry.ts";
import { DeletedVersion } from "./tombstone.ts";
import { distinctVersions, withoutBuild } from "./version.ts";
import type { Entry } from "./version-record.ts";
import {
  contentOf,
  DELETED,
  HAD_SIGNER,
  includesContent,
  isUpload,
  recordOf,
  SIGNED,
  withoutMarks,
} from "./version-record.ts";

// The state remembers each version that this registry wrote, so that an older tree, as from `git checkout`, neither
// frees its number nor ends its withdrawal. Entries are taken as they stand in the file, valid or not.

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
 * A namespace's file may lack a decision or that it needs approval, and a key file a revocation.
 */
export interface Loss {
  version: string;
  kind: "upload" | "crawled" | "content" | "withdrawal" | "decision" | "approval" | "revocation";
}

export function entriesIn(json: unknown): Entry[] {
  const versions = (json as { versions?: unknown } | null | undefined)?.versions;
  return Array.isArray(versions) ? versions.filter((entry) => typeof entry?.version === "string") : [];
}

/** The entry that is served for each canonical version. */
export function servedEntries(json: unknown): Map<string, Entry> {
  return distinctVersions(entriesIn(json));
}

/** With `withdraw` or `delete`. A withdrawal that was written by hand may be taken back by hand. */
export const isWithdrawnByOperator = (entry: Entry | undefined): boolean =>
  entry?.withdrawn?.by === "operator" || isDeleted(entry);

export const wasDeleted = (one: RememberedVersion | undefined): boolean => one?.content.includes(DELETED) === true;

/** For `requireNotDeleted`. They need not have their entries. */
export function deletionsAmong(remembered: readonly RememberedVersion[]): Entry[] {
  return remembered.filter(wasDeleted).map(({ version }) => ({ version, withdrawn: { reason: "", deleted: true } }));
}

/** Whether a version is signed, or was until the tree went back. It must have its entry. */
export function wasSigned({ content, entry }: RememberedVersion): boolean {
  return content.includes(HAD_SIGNER) || (entry !== undefined && isSigned(entry));
}

export function toRemember(path: string, version: string, entry: Entry): RememberedVersion {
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
    const isNewlyDeleted = isDeleted(entry) && !wasDeleted(known.get(version));
    if (old && isEqual(old, entry) && !known.get(version)?.isDismissed && !isNewlyDeleted) return [];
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
    if (!earlier || isDeleted(entry)) continue;
    if (wasDeleted(earlier)) throw new DeletedVersion(name, earlier.version);
    if (earlier.version !== version || !includesContent(contentOf(entry), withoutMarks(earlier.content)))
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
 * so it decides, except that it cannot change an upload or drop a pin. The caller has checked that it undoes no deletion.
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
    if (isDeleted(entry)) return wasDeleted(old) && !old.isDismissed ? [] : now;
    const isSame = [now.content, now.content + SIGNED].includes(old.content);
    if (!isSame && isUpload(old.content)) {
      const message = `${name} ${version} was uploaded here with other content, and a version never changes. Publish a new one.`;
      throw new RegistryError("conflict", message);
    }
    const [earlier, later] = [withoutMarks(old.content), withoutMarks(now.content)];
    if (earlier !== later && includesContent(earlier, later)) return [];
    return isSame && now.isWithdrawn === old.isWithdrawn && !old.isDismissed ? [] : now;
  });
}

/** What to remember of a file that an earlier release wrote. Imported entries have neither a commit nor a signer. */
export function rememberedOfEarlier(path: string, json: unknown): RememberedVersion[] {
  return [...servedEntries(json)]
    .filter(([, entry]) => entry.commit || entry.signer || entry.uploaded_content || isWithdrawnByOperator(entry))
    .map(([version, entry]) => toRemember(path, version, entry));
}
