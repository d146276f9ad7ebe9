export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

/** Stated in docs/reference/limits.md. Each sits well above the largest real release. */
export const LIMITS = {
  treeFileBytes: 32 * MIB,
  valuesPerFile: 2_000_000,
  flawsPerFile: 10_000,
  entriesPerList: 1000,
  decisionsPerNamespace: 10_000,
  keyBytes: 1 * MIB,
  keysPerFile: 20,
  checksumsBytes: 256 * KIB,
  signatureBytes: 16 * KIB,
  manifestBytes: 64 * KIB,
  platformsPerRelease: 100,
  archiveBytes: 2 * GIB,
  unpackedBytes: 4 * GIB,
  archiveEntries: 50_000,
  gitObjectBytes: 32 * MIB,
  gitTreesBytes: 16 * MIB,
  gitAttributesBytes: 256 * KIB,
  lfsFiles: 1000,
  lfsBytes: 256 * MIB,
  tagsPerRepository: 100_000,
} as const;

export function describeBytes(bytes: number): string {
  const [size, unit] = bytes >= GIB ? [GIB, "GiB"] : bytes >= MIB ? [MIB, "MiB"] : [KIB, "KiB"];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}
