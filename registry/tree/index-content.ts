import type { Address } from "../domain/address.ts";
import { readAliases } from "../domain/aliases.ts";
import { readBlacklist } from "../domain/blacklist.ts";
import { type Flaw, parseJson } from "../domain/json-file.ts";
import { readNamespaceFile } from "../domain/namespace-file.ts";
import {
  type ProviderFile,
  type ProviderVersion,
  platformOf,
  readModuleFile,
  readProviderFile,
  shownRepository,
  type Target,
} from "../domain/package-file.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import type { TreeFile } from "../domain/tree-paths.ts";
import { distinctVersions } from "../domain/version.ts";
import type { IndexedContent, IndexedProvider, IndexedRelease } from "../ports/tree-index.ts";

export interface DerivedContent {
  content: IndexedContent;
  releases?: IndexedRelease[];
  flaws: Flaw[];
}

/** Most versions have their neighbour's platforms, which is cheaper to see than to spell out. */
function isBuiltAlike(a: ProviderVersion, b: ProviderVersion): boolean {
  return (
    a.targets.length === b.targets.length &&
    a.targets.every(({ os, arch }, at) => os === b.targets[at]?.os && arch === b.targets[at].arch) &&
    String(a.protocols) === String(b.protocols)
  );
}

function distinctTargets(targets: Target[]): Target[] {
  const platforms = targets.map(platformOf);
  return targets.filter((target, position) => platforms.lastIndexOf(platformOf(target)) === position);
}

function deriveProvider(file: ProviderFile): DerivedContent {
  const { warnings, hasSignedVersion } = file;
  const repository = shownRepository(file);
  const content: IndexedProvider = { repository, warnings, hasSignedVersion, builds: [], versions: [] };
  const releases: IndexedRelease[] = [];
  const builds = new Map<string, number>();
  let previous: ProviderVersion | undefined;
  let build = 0;
  for (const [version, entry] of distinctVersions(file.versions.filter(({ targets }) => targets.length > 0))) {
    const { protocols, discovered, signer, signer_subkey, needs_countersignature, withdrawn } = entry;
    if (!previous || !isBuiltAlike(entry, previous)) {
      const platforms = [...new Set(entry.targets.map(platformOf))];
      const buildKey = `${protocols} ${platforms}`;
      build = builds.get(buildKey) ?? content.builds.push({ protocols, platforms }) - 1;
      builds.set(buildKey, build);
    }
    previous = entry;
    const hasRepeats = content.builds[build]?.platforms.length !== entry.targets.length;
    const targets = hasRepeats ? distinctTargets(entry.targets) : entry.targets;
    content.versions.push({ version, build, discovered, signer, signer_subkey, needs_countersignature, withdrawn });
    const record = hasRepeats || version !== entry.version ? { ...entry, version, targets } : entry;
    releases.push({ record, hasSignedVersion });
  }
  return { content, releases, flaws: file.flaws };
}

/** What the index keeps of one file. Throws if the file as a whole is invalid. */
export async function deriveContent(file: TreeFile, bytes: Uint8Array): Promise<DerivedContent> {
  if (file.kind === "key") return { content: await readKeyFacts(bytes), flaws: [] };
  const json = parseJson(bytes);
  if (file.kind === "namespace") return { content: readNamespaceFile(json), flaws: [] };
  if (file.kind === "aliases") {
    const { aliases, flaws } = readAliases(json);
    return { content: aliases, flaws };
  }
  if (file.kind === "blacklist") {
    const { blacklist, flaws } = readBlacklist(json);
    return { content: blacklist, flaws };
  }
  return derivePackage(file.address, json);
}

export function derivePackage({ kind }: Address, json: unknown): DerivedContent {
  if (kind === "provider") return deriveProvider(readProviderFile(json));
  const module = readModuleFile(json);
  const { warnings, versions, flaws } = module;
  return { content: { repository: shownRepository(module), warnings, versions }, flaws };
}
