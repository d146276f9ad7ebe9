import { EMPTY_KEYRING } from "../../registry/domain/keyring.ts";
import { tagOf, versionTags } from "../../registry/domain/monorepo.ts";
import type { ModuleFile, PackageFile, ProviderFile } from "../../registry/domain/package-file.ts";
import { sameRepository } from "../../registry/domain/repository.ts";
import { DAY } from "../../registry/domain/time.ts";
import { canonicalVersion, distinctVersions, newestFirst } from "../../registry/domain/version.ts";
import type { CrawlRecord } from "../../registry/ports/crawl-store.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { recoverPackage } from "../../registry/tree/recover-tree.ts";
import { factsOf, fingerprintOf, pinIdentity } from "../crawl-package.ts";
import { noteIgnoredTags } from "../new-tags.ts";
import { keysDigestOf, lacksFirstKeyTime, recordKeyless } from "../providers/first-key.ts";
import { looksChanged } from "../providers/recheck-listed.ts";
import type { Run } from "../run.ts";
import { isIdOf, type Probe } from "../sources/model.ts";
import { isOn } from "../sources/source.ts";
import { Visit } from "../visit.ts";
import type { Subject } from "./sweep-subject.ts";

function moduleAgrees(file: ModuleFile, probe: Probe): boolean {
  const commits = new Map(file.versions.map(({ version, commit }) => [version, commit]));
  return probe.tags.every((tag) => commits.has(tag.name) && isIdOf(tag, commits.get(tag.name) ?? tag.commit));
}

function providerAgrees(visit: Visit, file: ProviderFile, probe: Probe, hasKeys: boolean): boolean {
  if (file.versions_errors.some(({ code }) => code !== "no-release")) return false;
  if (hasKeys && !visit.run.options.addOnly && lacksFirstKeyTime(file)) return false;
  if (hasKeys && file.versions.some(({ signer }) => signer === "none")) return false;
  const listed = distinctVersions(file.versions);
  const tagged = new Set([...listed.keys(), ...file.versions_errors.map(({ version }) => canonicalVersion(version))]);
  const released = probe.newestReleases.map(({ tag }) => canonicalVersion(tag));
  const newest = file.versions.toSorted(newestFirst)[0];
  if (!probe.tags.every(({ name }) => tagged.has(canonicalVersion(name)))) return false;
  if (!probe.repository && !probe.showsReleases) {
    // Git shows no releases, so a tag that may be about to get one needs a visit.
    return file.versions_errors.every(({ utc_time }) => visit.now - Date.parse(utc_time ?? "") > DAY);
  }
  if (newest && !released.includes(canonicalVersion(newest.version))) return false;

  const { releases } = visit.client;
  return probe.newestReleases.every((release) => {
    const entry = listed.get(canonicalVersion(release.tag) ?? "");
    if (!entry || !releases || !isOn(visit.source, entry.shasums_url)) return entry !== undefined;
    return !looksChanged(releases, entry, release);
  });
}

/**
 * Whether a file accounts for everything in a probe. With no memory of a package, as on a first sweep
 * or in a CI job, or while probes fail, this spares a visit to each repository. The rotation finds what it misses.
 */
function matchesProbe(visit: Visit, probe: Probe, hasKeys: boolean): boolean {
  const { run, address } = visit;
  const file: PackageFile = visit.file;
  const { repository } = probe;
  if (repository) {
    if (repository.isPrivate && !run.ports.isPrivate) return false;
    if ((visit.repositoryId ?? repository.id) !== repository.id) return false;
    if (!sameRepository(visit.name, repository)) return false;
  }
  if (file.versions.some(({ withdrawn }) => withdrawn?.by === "crawler")) return false;

  // Any other tag that is no version, further down, makes the counts differ, and so costs a visit.
  const tags = versionTags(probe.tags, visit.tagPrefix).filter(({ name }) => !visit.isBanned(name));
  const accounted = [...file.versions, ...file.versions_errors].filter(({ version }) => !visit.isBanned(version));
  if (probe.tagCount - (probe.tags.length - tags.length) !== accounted.length) return false;
  noteIgnoredTags(visit, probe.tags);
  const newestReleases = probe.newestReleases.filter(({ tag }) => canonicalVersion(tag) && !visit.isBanned(tag));
  return address.kind === "module"
    ? moduleAgrees(file as ModuleFile, { ...probe, tags })
    : providerAgrees(visit, file as ProviderFile, { ...probe, tags, newestReleases }, hasKeys);
}

/** Pins the imported versions, which a moved tag would change until then. Returns false if that takes a visit. */
function pinFromProbe(visit: Visit, { repository, tags }: Probe): boolean {
  // GraphQL peels an annotated tag by one level only.
  const commits = new Map(tags.flatMap(({ name, commit, object }) => (repository && object ? [] : [[name, commit]])));
  const unpinned = visit.maintained.filter((entry) => !("targets" in entry) && entry.commit === undefined);
  if (!unpinned.every((entry) => commits.has(tagOf(entry)))) return false;
  for (const entry of unpinned) visit.amend(entry, { commit: commits.get(tagOf(entry)) });
  return true;
}

/** The record to store if the package's file shows that it needs no visit, although no fingerprint does. */
export async function recordIfUpToDate(
  run: Run,
  { address, record, origin, keys }: Subject,
  probe: Probe,
  inputs: string | undefined,
): Promise<CrawlRecord | undefined> {
  // A private package's copies are made at a visit, which only an outage of the prober may put off.
  if (run.ports.isPrivate && inputs) return undefined;
  await recoverPackage(run.ports, address);
  const file = await readPackage(run.ports.tree, address);
  const visit = file && origin && new Visit(run, origin, address, file, record);
  if (!visit || !matchesProbe(visit, probe, keys !== "") || !pinFromProbe(visit, probe)) return undefined;

  // A webhook finds a package by this id, and git shows none.
  const checked = { ...record, repositoryId: visit.repositoryId, checkedAt: visit.now };
  // The versions that are listed now came before any key.
  const isKeyless = address.kind === "provider" && keys === "";
  if (isKeyless) visit.memory.keys ??= keysDigestOf(run, EMPTY_KEYRING);
  // A commit is of use only with the URL of the repository that it was seen in.
  const seen = visit.edits.length > 0 &&
    !file.replaced_by && { ...visit.name, id: file.repository_id, isPrivate: false };
  const repository = probe.repository ?? seen;
  if (repository) pinIdentity(visit, repository);
  if (isKeyless) recordKeyless(visit);
  await visit.save();
  if (!inputs) return checked;
  const fingerprint = await fingerprintOf(run, address, inputs);
  return { ...checked, ...(probe.repository && factsOf(probe.repository)), fingerprint, memory: visit.memory };
}
