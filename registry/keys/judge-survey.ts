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
  const why = otherSigners(survey, stored) ?? (gaps === "" ? " There is no signed release yet." : "");
  return warning("releases", `Key ${key.keyId} verifies no release.${why}${gaps}`);
}

function whyBlocked({ releases: [newest] }: SurveyedProvider, keys: readonly KeyFacts[]): string | undefined {
  if (!newest || keys.some(({ fingerprint }) => fingerprint === newest.signing?.fingerprint)) return undefined;
  if (!newest.signing) return `${newest.version} could not be checked`;
  return `${newest.version} ${newest.signing.keyId ? `is signed with key ${newest.signing.keyId}` : "has no valid signature"}`;
}

/** The providers that need no signature today, and whose newest release would not pass once these keys apply. */
export function blockedBy(survey: Survey, stored: OwnerKeys, keys: readonly KeyFacts[]): BlockedProvider[] {
  return survey.providers.flatMap((provider) => {
    const { address, file = { hasSignedVersion: false } } = provider;
    const keyring = keyringFor(stored, address.name);
    // Nobody should go on signing with a revoked key.
    if (requiresSignature(file, keyring) || isRevokedId(keyring, provider.releases[0]?.signing?.keyId)) return [];
    const reason = whyBlocked(provider, keys);
    return reason ? [{ address: formatAddress(address), reason }] : [];
  });
}

export function nextReleaseStep(blocked: readonly BlockedProvider[]): Step {
  if (blocked.length === 0) return passed("next release", "It blocks no provider's next release.");
  const named = blocked.map(({ address, reason }) => `${address} (${reason})`).join(", ");
  return warning(
    "next release",
    `From now on a release must be signed with a registered key. That would block the next release of ${named}. Register the key that signs it too, or sign with this one.`,
  );
}
