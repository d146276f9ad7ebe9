import type { Address } from "../domain/address.ts";
import { readAliases } from "../domain/aliases.ts";
import { readBlacklist } from "../domain/blacklist.ts";
import { decodeText } from "../domain/bytes.ts";
import { quoted } from "../domain/errors.ts";
import { filesNamedBy, type NamedFile } from "../domain/file-references.ts";
import { describeFlaws, type Flaw, parseJson, repeatedFields } from "../domain/json-file.ts";
import { readKeyDecisions } from "../domain/namespace-file.ts";
import { platformOf } from "../domain/package-entry.ts";
import type { ModuleFile, PackageFile } from "../domain/package-file.ts";
import {
  invalidVersionsOf,
  misspelledInPackage,
  type ProviderFile,
  readModuleFile,
  readProviderFile,
  shownRepository,
} from "../domain/package-file.ts";
import type { ProviderVersion, Target } from "../domain/package-schema.ts";
import { statesOfFile } from "../domain/package-states.ts";
import { readKeyFacts } from "../domain/pgp/public-keys.ts";
import { misspellingFlaw } from "../domain/spelling.ts";
import type { TreeFile } from "../domain/tree-paths.ts";
import { misspelledIn } from "../domain/tree-spelling.ts";
import { distinctVersions } from "../domain/version.ts";
import type { IndexedContent, IndexedModule, IndexedProvider, IndexedRelease } from "../ports/tree-index.ts";

export interface DerivedContent {
  content: IndexedContent;
  releases?: IndexedRelease[];
  files?: NamedFile[];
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

function factsOf(file: PackageFile): Omit<IndexedModule, "versions"> {
  const repository = shownRepository(file);
  return {
    repository,
    repositoryKind: repository === file.repository ? file.repository_kind : undefined,
    isReplaced: file.replaced_by && true,
    isUploaded: file.published,
    warnings: file.warnings,
    deprecations: file.deprecations,
    states: statesOfFile(file),
    invalid: file.invalidVersions.length > 0 ? invalidVersionsOf(file) : undefined,
  };
}

function deriveProvider(file: ProviderFile): DerivedContent {
  const { hasSignedVersion, first_key_time, keyless_time } = file;
  const content: IndexedProvider = {
    ...factsOf(file),
    hasSignedVersion,
    first_key_time,
    keyless_time,
    builds: [],
    versions: [],
  };
  const releases: IndexedRelease[] = [];
  const builds = new Map<string, number>();
  let previous: ProviderVersion | undefined;
  let build = 0;
  for (const [version, entry] of distinctVersions(file.versions.filter(({ targets }) => targets.length > 0))) {
    const { protocols, discovered, signer, signer_subkey, needs_countersignature, approval, withdrawn } = entry;
    if (!previous || !isBuiltAlike(entry, previous)) {
      const platforms = [...new Set(entry.targets.map(platformOf))];
      const buildKey = `${protocols} ${platforms}`;
      build = builds.get(buildKey) ?? content.builds.push({ protocols, platforms }) - 1;
      builds.set(buildKey, build);
    }
    previous = entry;
    const hasRepeats = content.builds[build]?.platforms.length !== entry.targets.length;
    const targets = hasRepeats ? distinctTargets(entry.targets) : entry.targets;
    content.versions.push({
      version,
      build,
      discovered,
      signer,
      signer_subkey,
      needs_countersignature,
      approval,
      withdrawn,
    });
    const record = hasRepeats || version !== entry.version ? { ...entry, version, targets } : entry;
    releases.push({ record, hasSignedVersion, first_key_time, keyless_time });
  }
  return { content, releases, files: filesNamedBy(file.versions), flaws: file.flaws };
}

/** What the index keeps of one file. Throws if the file as a whole is invalid. */
export async function deriveContent(file: TreeFile, bytes: Uint8Array): Promise<DerivedContent> {
  if (file.kind === "key") return { content: await readKeyFacts(bytes), flaws: [] };
  const json = parseJson(bytes);
  if (file.kind === "package") return derivePackage(file.address, json);
  const { content, flaws } = deriveSettings(file.kind, json);
  // Every field of these files is optional, so a ban or a revocation could be lost without a word.
  const repeated = repeatedFields(decodeText(bytes)).map(({ field, line }) => ({
    place: `line ${line}`,
    message: `${quoted(field)} appears twice in one object, and only the last counts`,
  }));
  return { content, flaws: [...misspelledIn(file, json).map(misspellingFlaw), ...repeated, ...flaws] };
}

function deriveSettings(kind: "namespace" | "aliases" | "blacklist", json: unknown): DerivedContent {
  if (kind === "namespace") {
    const { keys, needs_approval, flaws } = readKeyDecisions(json);
    return { content: { keys, states: needs_approval ? ["pending"] : undefined }, flaws };
  }
  if (kind === "aliases") {
    const { aliases, flaws } = readAliases(json);
    return { content: aliases, flaws };
  }
  const { blacklist, flaws } = readBlacklist(json);
  return { content: blacklist, flaws };
}

function deriveModule(file: ModuleFile): DerivedContent {
  return {
    content: { ...factsOf(file), versions: file.versions },
    files: filesNamedBy(file.versions),
    flaws: file.flaws,
  };
}

export function derivePackage({ kind }: Address, json: unknown): DerivedContent {
  const derived =
    kind === "provider"
      ? deriveProvider(readProviderFile(json, { toServe: true }))
      : deriveModule(readModuleFile(json, { toServe: true }));
  derived.flaws.push(...misspelledInPackage(json).map(misspellingFlaw));
  return derived;
}

export function problemOf({ flaws }: DerivedContent): string | undefined {
  return flaws.length > 0 ? `Entries are left out: ${describeFlaws(flaws)}.` : undefined;
}
