import { messageOf } from "../../registry/domain/errors.ts";
import { isStillUploading, Refusal } from "../../registry/domain/refusal.ts";
import { findReleaseFile } from "../../registry/domain/release-files.ts";
import { DAY, HOUR, isoTime } from "../../registry/domain/time.ts";
import { canonicalVersion, newestFirst, withoutV } from "../../registry/domain/version.ts";
import type { Admission, AdmissionRules } from "../../registry/verify/admit-release.ts";
import { backOff } from "../back-off.ts";
import { digestOf } from "../run.ts";
import { assetsOf } from "../sources/assets.ts";
import { SourceError } from "../sources/errors.ts";
import { lastUploadOf, type Tag } from "../sources/model.ts";
import { PROBED_RELEASES } from "../sources/source.ts";
import { type Candidate, History } from "./history.ts";
import { assetsDigest, type ProviderVisit } from "./provider-visit.ts";

/** How long after its last upload a release waits for its missing zips. */
export const UPLOAD_GRACE = 6 * HOUR;
const LONGEST_BACK_OFF = 30 * DAY;
/** A transient fault is over before a release has failed this often, and so delays nothing. */
const PROMPT_ATTEMPTS = 6;
const MOST_AWAITED = 3;

async function checkCandidate(
  provider: ProviderVisit,
  { version: canonical, tag, release }: Candidate,
  history: History,
): Promise<Admission | undefined> {
  const { visit, address, repository, host, keyring } = provider;
  const { run } = visit;
  if (!history.hasRoomFor(canonical, release)) return undefined;
  const found = release ?? (provider.releasesAreComplete ? undefined : await host.get(repository, tag));
  if (!found) {
    const message = `Tag ${tag} has no published release. Publish one, with the zips, SHA256SUMS and its signature.`;
    return { steps: [], refusal: new Refusal("no-release", message) };
  }
  const rules: Omit<AdmissionRules, "archives"> = {
    keyring,
    signature: provider.requiresSignature ? "required" : run.options.withoutKeys ? "unknown" : "optional",
    completeUntil: lastUploadOf(found) + UPLOAD_GRACE,
  };
  const assets = assetsOf(host, repository, found);
  // A tag `v1.2` may have files named for 1.2.0.
  const spellings = [withoutV(tag), canonicalVersion(tag) ?? tag];
  const version = spellings.find((spelling) => findReleaseFile(assets, address.name, spelling, "SHA256SUMS"));
  return history.admit(canonical, { provider: address.name, version: version ?? withoutV(tag), assets }, rules);
}

/**
 * Asks for a visit at every sweep while assets may arrive that no probe would show: any without a prober, and with
 * one those of a backport, whose release is not among the newest.
 */
function awaitUploads(provider: ProviderVisit, uploading: readonly Candidate[]): void {
  const { visit, repository, releases } = provider;
  const since = new Map(
    visit.file.versions_errors.map(({ version, utc_time }) => [canonicalVersion(version), utc_time]),
  );
  const fresh = uploading.filter(
    ({ version }) => visit.now - (Date.parse(since.get(version) ?? "") || visit.now) < UPLOAD_GRACE,
  );
  const releasedAbove = (candidate: Candidate): boolean =>
    [...releases.keys()].some((tag) => canonicalVersion(tag) && newestFirst({ version: tag }, candidate) < 0);
  // Many at once are old tags that were never released.
  const awaited = fresh.length <= MOST_AWAITED ? fresh : fresh.slice(0, 1).filter((first) => !releasedAbove(first));
  const probed = [...releases.keys()].slice(0, PROBED_RELEASES);
  const isUnseen = (candidate: Candidate): boolean =>
    !visit.client.prober ||
    (visit.now - (repository.pushedAt ?? 0) < HOUR &&
      probed.length === PROBED_RELEASES &&
      (candidate.release ? !probed.includes(candidate.tag) : releasedAbove(candidate)));
  if (awaited.some(isUnseen)) visit.retryBy(visit.now);
}

/**
 * Spaces the attempts at a release that cannot be checked because a file never downloads. Each would otherwise fetch its
 * other zips again at every sweep, and a few of them would use up the failures that a visit tolerates.
 */
async function attemptDownloads(
  provider: ProviderVisit,
  version: string,
  inputs: string,
  work: () => Promise<void>,
): Promise<void> {
  const { visit } = provider;
  const { [version]: remembered, ...others } = visit.memory.failures ?? {};
  const earlier = remembered?.inputs === inputs && !visit.mode.reindex ? remembered : undefined;
  if (earlier && visit.now < earlier.retryAt) {
    const next = `${version} is tried again at ${isoTime(earlier.retryAt)}, or when its files change.`;
    provider.postponed ??= new SourceError("refused", `${earlier.message} ${next}`);
    return;
  }
  await visit.attempt(async () => {
    try {
      await work();
      visit.memory.failures = Object.keys(others).length > 0 ? others : undefined;
    } catch (error) {
      if (visit.run.signal.aborted || !(error instanceof SourceError)) throw error;
      const attempts = (earlier?.attempts ?? 0) + 1;
      const retryAt = attempts < PROMPT_ATTEMPTS ? 0 : visit.now + backOff(attempts - PROMPT_ATTEMPTS + 1, 6 * HOUR);
      visit.memory.failures = { ...others, [version]: { inputs, attempts, retryAt, message: messageOf(error) } };
      throw error;
    }
  });
}

/** Puts each new version through the gate, unless it was refused before and nothing about it has changed. */
export async function admitNew(provider: ProviderVisit, tags: readonly Tag[]): Promise<void> {
  const { visit, releases } = provider;
  const { run, memory, mode } = visit;
  const candidates = visit.newTags(tags).map(({ version, name, spellings }): Candidate => {
    const tag = [name, ...spellings].find((spelling) => releases.has(spelling)) ?? name;
    return { version, tag, release: releases.get(tag) };
  });
  const errors = new Map(visit.file.versions_errors.map((error) => [canonicalVersion(error.version), error]));
  const history = new History(provider);
  const refusals = { ...memory.refusals };
  if (!mode.reindex) {
    const tagged = new Set(candidates.map(({ version }) => version));
    for (const version of Object.keys(refusals)) if (!tagged.has(version)) delete refusals[version];
    for (const [version, error] of run.options.addOnly ? [] : errors) {
      if (!tagged.has(version ?? "")) visit.edits.push((edit) => edit.clearError(error.version));
    }
  }

  const uploading: Candidate[] = [];
  for (const candidate of candidates) {
    const { version, tag, release } = candidate;
    const error = errors.get(version);
    const inputs = digestOf(run, [assetsDigest(run, release), provider.keysDigest, provider.requiresSignature]);
    const earlier = refusals[version]?.inputs === inputs && error && !mode.reindex ? refusals[version] : undefined;
    if (earlier && visit.now < earlier.retryAt) {
      if (release) visit.retryBy(earlier.retryAt);
      if (isStillUploading(error?.code)) uploading.push(candidate);
      continue;
    }
    // A visit that is cut short from here on must not leave the next one to download the rest.
    if (visit.history.isSpent) history.waiting.add(version);
    await attemptDownloads(provider, version, inputs, async () => {
      const admission = await checkCandidate(provider, candidate, history);
      if (!admission) return void history.waiting.add(version);
      history.waiting.delete(version);
      if ("record" in admission) {
        const { record } = admission;
        visit.add(record);
        if (record.signer !== undefined && record.signer !== "none" && visit.file.allow_unsigned) {
          visit.edits.push((edit) => edit.setHeader({ allow_unsigned: undefined }));
        }
        if (release) memory.assets = { ...memory.assets, [record.version]: assetsDigest(run, release) };
        if (release && visit.file.versions.length > 0 && !history.hasWaited(version) && !mode.reindex) {
          visit.lag = Math.max(visit.lag ?? 0, visit.now - lastUploadOf(release));
        }
        delete memory.drift?.[record.version];
        delete refusals[version];
        return;
      }
      const { code, message } = admission.refusal;
      if (mode.reindex) visit.reindexRefusal = message;
      const refused = { version: withoutV(tag), message, utc_time: isoTime(visit.now), code };
      // Oldest first, so that each is inserted at the head of the list.
      if (error?.message !== message) visit.edits.unshift((edit) => edit.setError(refused));
      if (isStillUploading(code)) uploading.push(candidate);
      // The list of releases shows when a bare tag gets one, so that needs no attempts of its own.
      if (code === "no-release" && provider.releasesAreComplete) return void delete refusals[version];
      const attempts = (earlier?.attempts ?? 0) + 1;
      const graceEnd = code === "incomplete" && release ? lastUploadOf(release) + UPLOAD_GRACE : 0;
      const backOffEnd = visit.now + (release ? backOff(attempts, LONGEST_BACK_OFF) : LONGEST_BACK_OFF);
      const retryAt = graceEnd > visit.now ? Math.min(graceEnd, backOffEnd) : backOffEnd;
      refusals[version] = { inputs, attempts, retryAt };
      if (release) visit.retryBy(retryAt);
    });
  }
  memory.refusals = Object.keys(refusals).length > 0 ? refusals : undefined;
  awaitUploads(provider, uploading);
  if (!mode.reindex) history.leaveWaiting(candidates);
}
