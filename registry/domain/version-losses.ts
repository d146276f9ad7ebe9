import { groupBy } from "./lists.ts";
import { isDeleted, isSigned, isWithdrawnByPerson } from "./package-entry.ts";
import {
  entriesIn,
  isWithdrawnByOperator,
  type Loss,
  type RememberedVersion,
  servedEntries,
  wasDeleted,
} from "./remembered.ts";
import { canonicalVersion, distinctVersions, newestFirst } from "./version.ts";
import { DELETED, type Entry, HAD_SIGNER, includesContent, isUpload, recordOf, SIGNED } from "./version-record.ts";

// What a package's file has lost of the versions that the state remembers, and how that is undone.

export const isEntryLost = ({ kind }: Loss): boolean => kind === "upload" || kind === "crawled";

function lossOf({ version, content, isWithdrawn }: RememberedVersion, entry: Entry | undefined): Loss | undefined {
  if (!entry) return { version, kind: isUpload(content) ? "upload" : "crawled" };
  // A tombstone stands whichever of the two has it.
  if (isDeleted(entry)) return undefined;
  if (content.includes(DELETED)) return { version, kind: "content" };
  const hasLostSigner = content.endsWith(SIGNED) && !isSigned(entry);
  if (
    hasLostSigner ||
    !includesContent(recordOf(entry, entry.withdrawn !== undefined), content.replace(HAD_SIGNER, ""))
  )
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
  const deleted = new Set(remembered.filter(wasDeleted).map(({ version }) => version));
  return losses.filter(
    ({ version, kind }) =>
      deleted.has(version) ||
      (kind === "upload" ? isPublished && withdrawn.has(version) : kind !== "crawled" || !isPublished),
  );
}
