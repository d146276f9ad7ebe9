import { isDeleted, isSigned } from "./package-entry.ts";
import { UPLOAD_SCHEME, type Withdrawal } from "./package-schema.ts";

// The text by which the state records a version, and how two such texts compare.

/** An entry of a package's `versions`, with whatever fields it has. */
export type Entry = Record<string, unknown> & { version: string; withdrawn?: Withdrawal };

const UPLOAD = "upload";
/** Ends the `content` of an imported version that is withdrawn only as long as its entry names the revoked signer. */
export const SIGNED = " signed";

/** What a version installs, as words: a commit, an upload's hash, or each platform's checksum. Empty for a bare tag. */
export function contentOf({ targets, shasums_url, uploaded_content, commit }: Entry): string {
  if (!Array.isArray(targets))
    return uploaded_content ? `${UPLOAD} ${uploaded_content}` : String(commit ?? "").toLowerCase();
  const zips = targets.map((target) => `${target?.os}_${target?.arch}:${target?.shasum}`.toLowerCase()).sort();
  return (String(shasums_url).startsWith(UPLOAD_SCHEME) ? [UPLOAD, ...zips] : zips).join(" ");
}

export const isUpload = (content: string): boolean => content.startsWith(`${UPLOAD} `);

/** Starts each word that says what the crawler has added to an entry, and not what the version installs. */
const MARK = "+";

/** The one mark that is no loss when it is missing: an older tree may lack the key too, and the version still installs. */
export const HAD_SIGNER = ` ${MARK}signer`;

/** The mark of a tombstone. Queries look for it too. */
export const DELETED = ` ${MARK}deleted`;

/** `contentOf`, with a word for each kept copy, one if `isWithdrawn` or deleted, and one if it is signed. */
export function recordOf(entry: Entry, isWithdrawn: boolean): string {
  const content = contentOf(entry);
  if (isDeleted(entry)) return content + DELETED + (isSigned(entry) ? HAD_SIGNER : "");
  if (isUpload(content)) return content;
  const files = Array.isArray(entry.targets) ? entry.targets : [entry];
  const copies = files.flatMap((file) => (file?.kept ? `${MARK}kept:${file.os ?? ""}_${file.arch ?? ""}` : []));
  const record = [content, ...copies.sort(), isWithdrawn && `${MARK}withdrawn`].filter(Boolean).join(" ");
  return isSigned(entry) ? record + HAD_SIGNER : record;
}

export function withoutMarks(record: string): string {
  return record
    .split(" ")
    .filter((word) => !word.startsWith(MARK))
    .join(" ");
}

/** A crawled version may gain a pin or a platform. An upload never changes. */
export function includesContent(content: string, earlier: string): boolean {
  if (earlier.endsWith(SIGNED)) return includesContent(content, earlier.slice(0, -SIGNED.length));
  if (content === earlier || earlier === "") return true;
  const words = content.split(" ");
  return !isUpload(earlier) && earlier.split(" ").every((word) => words.includes(word));
}
