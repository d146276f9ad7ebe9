import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Address, formatAddress } from "../registry/domain/address.ts";
import { packagePath } from "../registry/domain/tree-paths.ts";
import { canonicalVersion } from "../registry/domain/version.ts";
import { createFileTree } from "../registry/storage/node/file-tree.ts";
import { listPackages } from "../registry/tree/read-tree.ts";

const UNIFORM_REQUESTS = 400_000;

export interface Sample {
  address: Address;
  /** For each version, the endings of its download paths. */
  downloads: string[][];
}

/** mulberry32, so that every run sends the same requests. */
export function seededPicker(seed: number): <T>(items: readonly T[]) => T {
  let state = seed;
  return (items) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return items[((mixed ^ (mixed >>> 14)) >>> 0) % items.length] as (typeof items)[number];
  };
}

export async function readSamples(corpus: string): Promise<Sample[]> {
  return (await listPackages(createFileTree(corpus), "")).map((address) => {
    const { versions } = JSON.parse(readFileSync(join(corpus, packagePath(address)), "utf8"));
    const downloads = versions.map(
      ({ version, targets }: { version: string; targets?: { os: string; arch: string }[] }) => {
        const path = `${canonicalVersion(version)}/download`;
        return targets?.map(({ os, arch }) => `${path}/${os}/${arch}`) ?? [path];
      },
    );
    return { address, downloads: downloads.filter((paths: string[]) => paths.length > 0) };
  });
}

const pathOf = (address: Address, ending: string): string => `/v1/${address.kind}s/${formatAddress(address)}/${ending}`;

/** The corpus has no download counts, so the longest histories stand in for the most popular. */
function longest(samples: readonly Sample[], kind: Address["kind"], count: number): Sample[] {
  return samples
    .filter(({ address }) => address.kind === kind)
    .sort((a, b) => b.downloads.length - a.downloads.length)
    .slice(0, count);
}

/** What `init` asks about each package: its list, and its newest version's download. */
export function popularPaths(samples: readonly Sample[]): string[] {
  return [...longest(samples, "provider", 100), ...longest(samples, "module", 100)].flatMap(
    ({ address, downloads: [newest = []] }) => [
      pathOf(address, "versions"),
      pathOf(address, newest.find((path) => path.endsWith("linux/amd64")) ?? newest[0] ?? "versions"),
    ],
  );
}

export function largeListPaths(samples: readonly Sample[]): string[] {
  return longest(samples, "provider", 50).map(({ address }) => pathOf(address, "versions"));
}

/** Any package's list, then any of its downloads, under any of the namespace suffixes. */
export function uniformPaths(samples: readonly Sample[], suffixes: readonly string[] = [""]): string[] {
  const pick = seededPicker(1);
  const paths: string[] = [];
  while (paths.length < UNIFORM_REQUESTS) {
    const { address, downloads } = pick(samples);
    const copy = { ...address, namespace: address.namespace + pick(suffixes) } as Address;
    paths.push(pathOf(copy, "versions"));
    if (downloads.length > 0) paths.push(pathOf(copy, pick(pick(downloads))));
  }
  return paths;
}

/** Writes paths where wrk's script reads them, and returns the file. */
export function writePaths(folder: string, name: string, paths: readonly string[]): string {
  writeFileSync(join(folder, `${name}.paths`), `${paths.join("\n")}\n`);
  return join(folder, `${name}.paths`);
}
