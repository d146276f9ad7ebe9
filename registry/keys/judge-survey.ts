import * as z from "zod";
import { formatAddress } from "../domain/address.ts";
import { type KeyFacts, type Keyring, keyIdOf, keyringFor, type OwnerKeys } from "../domain/keyring.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import { requiresSignature } from "../domain/trust.ts";
import { nameVersions } from "../domain/version.ts";
import type { Survey, SurveyedProvider } from "./survey-releases.ts";

export const packageVersionsSchema = z.object({ address: z.string(), versions: z.array(z.string()) });
export type PackageVersions = z.infer<typeof packageVersionsSchema>;

export const blockedProviderSchema = z.object({ address: z.string(), reason: z.string() });
export type BlockedProvider = z.infer<typeof blockedProviderSchema>;

export function describeVersions(packages: readonly PackageVersions[]): string {
  return packages.map(({ address, versions }) => `${address} ${nameVersions(versions)}`).join("; ");
}

export function verifiedBy({ providers }: Survey, keys: readonly KeyFacts[]): PackageVersions[] {
  return providers
    .map(({ address, releases }) => ({
      address: formatAddress(address),
      versions: releases
        .filter(({ signing }) => keys.some(({ fingerprint }) => fingerprint === signing?.fingerprint))
        .map(({ version }) => version),
    }))
    .filter(({ versions }) => versions.length > 0);
}

/** Whether a release that names this key id was signed with a revoked key or subkey. */
function isRevokedId({ keys }: Keyring, keyId: string | undefined): boolean {
  return keys
    .flatMap((key) => (key.revoked ? [key, ...key.subkeys] : key.subkeys.filter(({ revoked }) => revoked)))
    .some(({ fingerprint }) => keyIdOf(fingerprint) === keyId);
}

/** What to say about the keys that did sign the releases. A revoked one cannot be added. */
function otherSigners({ providers }: Survey, stored: OwnerKeys): string | undefined {
  const [usable, revoked] = [new Set<string>(), new Set<string>()];
  for (const { address, releases } of providers) {
    const keyring = keyringFor(stored, address.name);
    for (const keyId of releases.flatMap(({ signing }) => signing?.keyId ?? []))
      (isRevokedId(keyring, keyId) ? revoked : usable).add(keyId);
  }
  if (usable.size > 0)
    return ` They are signed with ${nameVersions([...usable])}. Unless this key is for future releases, export that one instead.`;
  if (revoked.size === 0) return undefined;
  return ` They are signed with ${nameVersions([...revoked])}, which ${revoked.size > 1 ? "are" : "is"} revoked. Sign them again with this key to have them listed.`;
}

export function releasesStep(survey: Survey, stored: OwnerKeys, key: KeyFacts): Step {
  const releases = survey.providers.flatMap((provider) => provider.releases);
  const unchecked = releases.filter(({ signing }) => !signing).length;
  const gaps =
    (survey.problem ? ` The code host could not be asked about every release: ${survey.problem}` : "") +
    (unchecked > 0 ? ` Releases not checked: ${unchecked}.` : "");
  const verified = verifiedBy(survey, [key]);
  if (verified.length > 0) {
    const detail = `Key ${key.keyId} verifies ${describeVersions(verified)}.${gaps}`;
    return survey.problem ? warning("releases", detail) : passed("releases", detail);
  }
  if (survey.problem) {
    const detail = `Key ${key.keyId} could not be checked, since the code host did not answer for every release: ${survey.problem}`;
    return warning("releases", `${detail} That says nothing about the key. Try again later.`);
  }
  if (unchecked > 0 && unchecked === releases.length)
    return warning("releases", `Key ${key.keyId} was not tried on any release.${gaps}`);
  const why = otherSigners(survey, stored) ?? (gaps === "" ? " There is no signed release yet." : "");
  return warning(
    "releases",
    `Key ${key.keyId} verifies no release${unchecked > 0 ? " that was checked" : ""}.${why}${gaps}`,
  );
}

/** The providers that need no signature today, and will once a key applies. */
function affectedIn({ providers }: Survey, stored: OwnerKeys): SurveyedProvider[] {
  return providers.filter(({ address, releases, file = { hasSignedVersion: false } }) => {
    const keyring = keyringFor(stored, address.name);
    // Nobody should go on signing with a revoked key.
    return !requiresSignature(file, keyring) && !isRevokedId(keyring, releases[0]?.signing?.keyId);
  });
}

function isNewestUnknown({ problem }: Survey, { releases: [newest], isAnswered }: SurveyedProvider): boolean {
  return (problem !== undefined && !isAnswered) || (newest !== undefined && !newest.signing);
}

/** Those of them whose newest release is known not to pass with these keys. */
export function blockedBy(survey: Survey, stored: OwnerKeys, keys: readonly KeyFacts[]): BlockedProvider[] {
  return affectedIn(survey, stored).flatMap((provider) => {
    const { version, signing } = provider.releases[0] ?? {};
    if (!signing || isNewestUnknown(survey, provider)) return [];
    if (keys.some(({ fingerprint }) => fingerprint === signing.fingerprint)) return [];
    const reason = `${version} ${signing.keyId ? `is signed with key ${signing.keyId}` : "has no valid signature"}`;
    return { address: formatAddress(provider.address), reason };
  });
}

export function nextReleaseStep(survey: Survey, stored: OwnerKeys, blocked: readonly BlockedProvider[]): Step {
  const unknown = affectedIn(survey, stored)
    .filter((provider) => isNewestUnknown(survey, provider))
    .map(({ address }) => formatAddress(address));
  if (blocked.length + unknown.length === 0) return passed("next release", "It blocks no provider's next release.");
  const named = blocked.map(({ address, reason }) => `${address} (${reason})`).join(", ");
  const sentences = [
    "From now on a release must be signed with a registered key.",
    named &&
      `That would block the next release of ${named}. Register the key that signs it too, or sign with this one.`,
    unknown.length > 0 && `Who signs the newest release of ${unknown.join(", ")} could not be checked.`,
  ];
  return warning("next release", sentences.filter(Boolean).join(" "));
}
