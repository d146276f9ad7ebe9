import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import type { Bans } from "../domain/blacklist.ts";
import { basenameOf } from "../domain/checksums.ts";
import { quoted } from "../domain/errors.ts";
import type { Keyring } from "../domain/keyring.ts";
import { groupBy } from "../domain/lists.ts";
import { hasUsableProtocol } from "../domain/manifest.ts";
import { platformOf } from "../domain/package-entry.ts";
import { misspelledInPackage, type PackageFile, readModuleFile, readProviderFile } from "../domain/package-file.ts";
import type { PackageVersion, ProviderVersion } from "../domain/package-schema.ts";
import { standingOf } from "../domain/trust.ts";
import { canonicalVersion, distinctVersions, NO_VERSION, nameVersions } from "../domain/version.ts";
import { hostProblems, moduleFieldsOfProvider, monorepoProblems } from "./check-origin.ts";
import { errorAt, invalidEntry, misspellingProblem, type Problem, warningAt } from "./finding.ts";

type Placed<V> = V & { place: string };

const REMOVE = "Remove the entry, or take the version back with `withdraw`.";

/** The valid entries, each with its position among all of the file's. */
function placedVersions<V extends PackageVersion>(file: PackageFile<V>): Placed<V>[] {
  const invalid = new Set(file.flaws.map(({ place }) => Number(/^versions\[(\d+)\]/.exec(place)?.[1])));
  let position = -1;
  return file.versions.map((entry) => {
    do position++;
    while (invalid.has(position));
    return { ...entry, place: `versions[${position}]` };
  });
}

function duplicates(versions: Placed<PackageVersion>[]): Problem[] {
  const served = distinctVersions(versions);
  return versions.flatMap((entry) => {
    const winner = served.get(canonicalVersion(entry.version) ?? "");
    if (!winner || winner === entry) return [];
    const message = `${quoted(entry.version)} is the same version as ${quoted(winner.version)} at ${winner.place}, which is the one served.`;
    return warningAt("duplicate-version", entry.place, message, "Remove this entry.");
  });
}

function commonProblems(file: PackageFile, versions: Placed<PackageVersion>[]): Problem[] {
  const problems = file.flaws.map((flaw) =>
    invalidEntry(flaw, flaw.place.startsWith("versions[") ? errorAt : warningAt),
  );
  if (problems.length === 0 && versions.length === 0) {
    const remedy = "Run `crawl`, then `status` to see why, or delete the file to stop watching it.";
    problems.push(warningAt("no-versions", "versions", "The package has no versions.", remedy));
  }
  return [...problems, ...hostProblems(file), ...duplicates(versions)];
}

function targetProblems({ version, targets, place }: Placed<ProviderVersion>): Problem[] {
  if (targets.length === 0) {
    return [errorAt("no-targets", `${place}.targets`, `${version} has no platform, so it is not listed.`, REMOVE)];
  }
  const last = new Map(targets.map((target) => [platformOf(target), target]));
  return targets.flatMap((target, position) => {
    const here = `${place}.targets[${position}]`;
    if (last.get(platformOf(target)) !== target) {
      const message = `${version} has ${platformOf(target)} twice, and the later one is served.`;
      return warningAt("duplicate-target", here, message, "Remove this target.");
    }
    const name = basenameOf(target.filename);
    if (target.download_url.endsWith(name) || target.download_url.endsWith(encodeURIComponent(name))) return [];
    const message = `The download_url of ${version} for ${platformOf(target)} does not end in its filename ${quoted(target.filename)}.`;
    return warningAt("filename-mismatch", here, message, "Check that both name the zip that SHA256SUMS lists.");
  });
}

function protocolProblems({ version, protocols, place }: Placed<ProviderVersion>): Problem[] {
  const here = `${place}.protocols`;
  if (protocols.length === 0) {
    return [warningAt("no-protocols", here, `${version} declares no plugin protocol.`, 'Write ["5.0"] or ["6.0"].')];
  }
  if (hasUsableProtocol(protocols)) return [];
  const message = `${version} declares plugin protocol ${protocols.join(", ")}, and clients speak only 5 and 6.`;
  const code = protocols.every((protocol) => /^[1-4](\.|$)/.test(protocol)) ? "obsolete-protocol" : "unknown-protocol";
  return [
    errorAt(code, here, message, "Correct it if the manifest was wrong, or take the version back with `withdraw`."),
  ];
}

function versionProblems({ version, place }: Placed<ProviderVersion>): Problem[] {
  if (canonicalVersion(version) !== NO_VERSION) return [];
  return [errorAt("zero-version", `${place}.version`, `Clients refuse a provider of version ${NO_VERSION}.`, REMOVE)];
}

function unservedProblems(versions: Placed<ProviderVersion>[], keyring: Keyring, hasSignedVersion: boolean): Problem[] {
  const withheld = versions.flatMap((entry) => {
    const standing = standingOf(entry, { keyring, hasSignedVersion, policy: "countersign" });
    return standing.kind === "withdrawn" ? { ...entry, reason: standing.reason } : [];
  });
  const byReason = groupBy(withheld, ({ reason }) => reason);
  return Array.from(byReason, ([reason, entries]) =>
    errorAt(
      "withheld-version",
      entries[0]?.place ?? "",
      `Not served: ${nameVersions(entries.map(({ version }) => version))}. ${reason}`,
      "Register the key with `key add`, or take the versions back with `withdraw`.",
    ),
  );
}

/** A file that is checked by itself has no keyring and no bans. */
export function providerProblems(json: unknown, keyring?: Keyring, bans?: Bans): Problem[] {
  const file = readProviderFile(json);
  const versions = placedVersions(file);
  const offered = versions.filter(
    (entry) => !isUnlisted(stateOf({ ...entry, version: canonicalVersion(entry.version) ?? "" }, bans)),
  );
  return [
    ...misspelledInPackage(json).map(misspellingProblem),
    ...commonProblems(file, versions),
    ...moduleFieldsOfProvider(file),
    ...offered.flatMap((entry) => [...versionProblems(entry), ...protocolProblems(entry), ...targetProblems(entry)]),
    ...(keyring ? unservedProblems(offered, keyring, file.hasSignedVersion) : []),
  ];
}

export function moduleProblems(json: unknown): Problem[] {
  const file = readModuleFile(json);
  const versions = placedVersions(file);
  return [
    ...misspelledInPackage(json).map(misspellingProblem),
    ...commonProblems(file, versions),
    ...versions.flatMap((entry) => monorepoProblems(file, entry)),
  ];
}
