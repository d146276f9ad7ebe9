import { textIn } from "./bytes.ts";
import { platformOf } from "./package-entry.ts";
import type { PackageVersion, Target } from "./package-schema.ts";

export function keptReference(sha256: string): string {
  return `sha256:${sha256}`;
}

export function keptHash(reference: string): string {
  return reference.slice("sha256:".length);
}

/** The kept files that a package's file names. It is searched, not parsed, so that a flaw hides none. */
export function keptHashesIn(file: Uint8Array | undefined): string[] {
  const fields = file && textIn(file)?.matchAll(/"kept\w*"\s*:\s*"sha256:([0-9a-f]{64})"/gi);
  return Array.from(fields ?? [], ([, hash = ""]) => hash);
}

/** One stored file that a version's entry names. */
export interface KeptFile {
  /** What to call it in a message. */
  name: string;
  sha256: string;
  size?: number;
  isArchive?: boolean;
  /** Clients install the version without it. */
  isSpare?: boolean;
  /** It is uploaded by itself, and only the website reads it. */
  isDocs?: boolean;
}

export function keptFilesOf(entry: PackageVersion): KeptFile[] {
  const file = (name: string, reference: string | undefined, rest?: Partial<KeptFile>): KeptFile[] =>
    reference === undefined ? [] : [{ name, sha256: keptHash(reference), ...rest }];
  if (!("targets" in entry)) return file("archive", entry.kept, { isArchive: true });
  const signingFiles = (prefix: string, signing: NonNullable<Target["signing"]>): KeptFile[] => {
    const isUnsigned = signing.signer === "none";
    const isSpare = isUnsigned || signing.signature_base64 !== undefined;
    return [
      ...file(`${prefix}SHA256SUMS`, signing.kept_shasums, { isSpare: isUnsigned }),
      ...file(`${prefix}signature`, signing.kept_signature, { isSpare }),
    ];
  };
  return [
    ...entry.targets.flatMap((target) =>
      file(`${platformOf(target)} zip`, target.kept, { size: target.size, isArchive: true }),
    ),
    ...signingFiles("", entry),
    ...entry.targets.flatMap((target) => signingFiles(`${platformOf(target)} `, target.signing ?? {})),
    ...file("uploaded docs", entry.kept_docs, { isSpare: true, isDocs: true }),
  ];
}

/** Whether an entry names every file that a client asks for. A copy with `prefer_git` is never served. */
export function isKeptInFull(entry: PackageVersion): boolean {
  if (!("targets" in entry)) return entry.kept !== undefined && !entry.prefer_git;
  return entry.kept_shasums !== undefined && entry.targets.every(({ kept }) => kept !== undefined);
}
