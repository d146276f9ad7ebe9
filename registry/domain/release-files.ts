import { maxBy } from "es-toolkit";
import type { ChecksumLine } from "./checksums.ts";

// How goreleaser names the files of a provider's release: <project>_<version>_<rest>.

interface Named {
  name: string;
}

/** Splits a file name around the version, which some projects write with a `v`. */
function splitName(name: string, version: string): { project: string; rest: string } | undefined {
  const lower = name.toLowerCase();
  for (const infix of [`_${version}_`, `_v${version}_`]) {
    const at = lower.indexOf(infix.toLowerCase());
    if (at > 0) return { project: lower.slice(0, at), rest: lower.slice(at + infix.length) };
  }
  return undefined;
}

/** A release may ship other programs too. Files under another provider name count too, since repositories get renamed. */
function rankOf(project: string, provider: string): number {
  const name = /^(?:terraform|opentofu)-provider-(.+)$/.exec(project)?.[1];
  return name === undefined ? 0 : name === provider ? 2 : 1;
}

export function findReleaseFile<T extends Named>(
  files: readonly T[],
  provider: string,
  version: string,
  rest: "SHA256SUMS" | "manifest.json",
): T | undefined {
  const rankOfFile = ({ name }: T): number => {
    const parts = splitName(name, version);
    return parts?.rest === rest.toLowerCase() ? rankOf(parts.project, provider) : 0;
  };
  return maxBy(files.filter(rankOfFile), rankOfFile);
}

export function findNamed<T extends Named>(files: readonly T[], name: string): T | undefined {
  return (
    files.find((file) => file.name === name) ?? files.find((file) => file.name.toLowerCase() === name.toLowerCase())
  );
}

export interface PlatformLine extends ChecksumLine {
  os: string;
  arch: string;
}

/** The lines of SHA256SUMS that name this version's zips, one for each platform, in platform order. */
export function platformLines(lines: readonly ChecksumLine[], provider: string, version: string): PlatformLine[] {
  const candidates = lines.flatMap((line) => {
    const parts = splitName(line.basename, version);
    const [, os, arch] = /^([a-z0-9]{1,32})_([a-z0-9]{1,32})\.zip$/.exec(parts?.rest ?? "") ?? [];
    return parts && os && arch ? [{ line: { ...line, os, arch }, rank: rankOf(parts.project, provider) }] : [];
  });
  const bestRank = Math.max(1, ...candidates.map(({ rank }) => rank));
  const byPlatform = new Map<string, PlatformLine>();
  for (const { line, rank } of candidates.toReversed()) {
    if (rank === bestRank) byPlatform.set(`${line.os} ${line.arch}`, line);
  }
  return [...byPlatform].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, line]) => line);
}

/** The rule by which clients find the program in an unpacked zip. */
export function isProviderExecutable(entryName: string, provider: string): boolean {
  const prefix = `terraform-provider-${provider}`;
  return entryName.startsWith(prefix) && /^([_.][^/]*)?$/.test(entryName.slice(prefix.length));
}
