import { isSigned } from "../../registry/domain/package-entry.ts";
import { isStillUploading, Refusal } from "../../registry/domain/refusal.ts";
import { findReleaseFile } from "../../registry/domain/release-files.ts";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { canonicalVersion, newestFirst, withoutV } from "../../registry/domain/version.ts";
import type { Admission, AdmissionRules } from "../../registry/verify/admit-release.ts";
import { attemptDownloads } from "../attempt-downloads.ts";
import { backOff } from "../back-off.ts";
import { newTags } from "../new-tags.ts";
import { digestOf } from "../run.ts";
import { assetsOf } from "../sources/assets.ts";
import { lastUploadOf, type Tag } from "../sources/model.ts";
import { PROBED_RELEASES } from "../sources/source.ts";
import { type Candidate, History } from "./history.ts";
import { assetsDigest, type ProviderVisit } from "./provider-visit.ts";

/** How long after its last upload a release waits for its missing zips. */
export const UPLOAD_GRACE = 6 * HOUR;
const LONGEST_BACK_OFF = 30 * DAY;
const MOST_AWAITED = 3;

async function checkCandidate(
  provider: ProviderVisit,
  { version: canonical, tag, release }: Candidate,
  history: History,
): Promise<Admission | undefined> {
  const { visit, address, repository, host, keyring } = provider;
  const { run } = visit;
  if (!history.hasRoomFor(canonical, release)) return undefined;
  const listed = release ?? (provider.releasesAreComplete ? undefined : await host.get(repository, tag));
  const found = listed && ((await host.describe?.(repository, listed)) ?? listed);
  if (!found) {
    const message = `Tag ${tag} has no published release. Publish one, with the zips, SHA256SUMS and its signature.`;
    return { steps: [], refusal: new Refusal("no-release", message) };
  }
  const rules: Omit<AdmissionRules, "archives"> = {
    keyring,
    signature: provider.requiresSignature ? "required" : run.options.withoutKeys ? "unknown" : "optional",
    completeUntil: lastUploadOf(found) + UPLOAD_GRACE,
  };
  const assets = assetsOf(host, found);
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
  const since = (version: string): number => Date.parse(visit.recordedErrors.get(version)?.utc_time ?? "") || visit.now;
  const fresh = uploading.filter(({ version }) => visit.now - since(version) < UPLOAD_GRACE);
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

/** Puts each new version through the gate, unless it was refused before and nothing about it has changed. */
export async function admitNew(provider: ProviderVisit, tags: readonly Tag[]): Promise<void> {
  const { visit, releases } = provider;
  const { run, memory, mode } = visit;
  const candidates = newTags(visit, tags).map(({ version, name, spellings }): Candidate => {
    const tag = [name, ...spellings].find((spelling) => releases.has(spelling)) ?? name;
    return { version, tag, release: releases.get(tag) };
  });
  const history = new History(provider);

  const uploading: Candidate[] = [];
  for (const candidate of candidates) {
    const { version, tag, release } = candidate;
    const inputs = digestOf(run, [assetsDigest(run, release), provider.keysDigest, provider.requiresSignature]);
    const earlier = visit.earlierRefusal(version, inputs);
    if (earlier && visit.now < earlier.retryAt) {
      if (release) visit.retryBy(earlier.retryAt);
      if (isStillUploading(visit.recordedErrors.get(version)?.code)) uploading.push(candidate);
      continue;
    }
    // A visit that is cut short from here on must not leave the next one to download the rest.
    if (visit.history.isSpent) history.waiting.add(version);
    await attemptDownloads(visit, version, inputs, async () => {
      const admission = await checkCandidate(provider, candidate, history);
      if (!admission) return void history.waiting.add(version);
      history.waiting.delete(version);
      if ("record" in admission) {
        const { record } = admission;
        visit.add(provider.host.assetAt?.(record.shasums_url) ? record : { ...record, tag });
        if (isSigned(record) && visit.file.allow_unsigned) {
          visit.edits.push((edit) => edit.setHeader({ allow_unsigned: undefined }));
        }
        if (release) memory.assets = { ...memory.assets, [record.version]: assetsDigest(run, release) };
        if (release && visit.file.versions.length > 0 && !history.hasWaited(version) && !mode.reindex) {
          visit.lag = Math.max(visit.lag ?? 0, visit.now - lastUploadOf(release));
        }
        return;
      }
      const { code } = admission.refusal;
      if (isStillUploading(code)) uploading.push(candidate);
      // The list of releases shows when a bare tag gets one, so that needs no attempts of its own.
      if (code === "no-release" && provider.releasesAreComplete) return visit.refuse(withoutV(tag), admission.refusal);
      const attempts = (earlier?.attempts ?? 0) + 1;
      const graceEnd = code === "incomplete" && release ? lastUploadOf(release) + UPLOAD_GRACE : 0;
      const backOffEnd = visit.now + (release ? backOff(attempts, LONGEST_BACK_OFF) : LONGEST_BACK_OFF);
      const retryAt = graceEnd > visit.now ? Math.min(graceEnd, backOffEnd) : backOffEnd;
      visit.refuse(withoutV(tag), admission.refusal, { inputs, attempts, retryAt });
      if (release) visit.retryBy(retryAt);
    });
  }
  awaitUploads(provider, uploading);
  if (!mode.reindex) history.leaveWaiting(candidates);
}
