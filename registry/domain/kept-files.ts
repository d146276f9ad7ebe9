import { keptHash, type PackageVersion, platformOf } from "./package-file.ts";

/** One stored file that a version's entry names. */
export interface KeptFile {
  /** What to call it in a message. */
  name: string;
  sha256: string;
  size?: number;
  isArchive?: boolean;
  /** Clients install the version without it. */
  isSpare?: boolean;
}

export function keptFilesOf(entry: PackageVersion): KeptFile[] {
  const file = (name: string, reference: string | undefined, rest?: Partial<KeptFile>): KeptFile[] =>
    reference === undefined ? [] : [{ name, sha256: keptHash(reference), ...rest }];
  if (!("targets" in entry)) return file("archive", entry.kept, { isArchive: true });
  const isUnsigned = entry.signer === "none";
  return [
    ...entry.targets.flatMap((target) =>
      file(`${platformOf(target)} zip`, target.kept, { size: target.size, isArchive: true }),
    ),
    ...file("SHA256SUMS", entry.kept_shasums, { isSpare: isUnsigned }),
    ...file("signature", entry.kept_signature, { isSpare: isUnsigned || entry.signature_base64 !== undefined }),
  ];
}
