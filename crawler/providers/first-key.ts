import { firstKeyTime, predatesKeys } from "../../registry/domain/first-key.ts";
import { EMPTY_KEYRING, type Keyring } from "../../registry/domain/keyring.ts";
import type { ProviderFile } from "../../registry/domain/package-file.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { isoTime } from "../../registry/domain/time.ts";
import { digestOf, type Run } from "../run.ts";
import type { Visit } from "../visit.ts";

export function keysDigestOf(run: Run, { keys, unreadable }: Keyring): string {
  return digestOf(run, [
    keys.map(({ armor, revoked, retired, retiredAt }) => [armor, revoked, retiredAt ?? retired]),
    unreadable,
  ]);
}

/** Whether a file has imported versions, and nothing yet to tell which of them came before its provider's keys. */
export function lacksFirstKeyTime({ first_key_time, hasSignedVersion, versions }: ProviderFile): boolean {
  return first_key_time === undefined && !hasSignedVersion && versions.some(({ signer }) => signer === undefined);
}

/** Records that imported versions are listed with no key, so that a key which is copied in later breaks none. */
export function recordKeyless(visit: Visit): void {
  const file = visit.file as ProviderFile;
  if (visit.run.options.addOnly || visit.run.options.withoutKeys || !lacksFirstKeyTime(file)) return;
  const recorded = Date.parse(file.keyless_time ?? "") || 0;
  const isLater = ({ signer, discovered = "" }: ProviderVersion): boolean => {
    const time = Date.parse(discovered);
    return signer === undefined && time >= recorded && time < visit.now;
  };
  if (recorded > 0 && !file.versions.some(isLater)) return;
  const keyless_time = isoTime(visit.now);
  visit.edits.unshift((edit) => edit.setHeader({ keyless_time }));
}

/** Records when a provider with imported versions got its first key, ahead of any signer that the visit records. */
export function recordFirstKey(visit: Visit<ProviderVersion>, keyring: Keyring): void {
  const { run, file, memory, record } = visit;
  if (keyring.keys.length === 0 || keyring.unreadable.length > 0 || !lacksFirstKeyTime(file)) return;
  // The public registry's tools add no field that nothing depends on.
  if (run.options.addOnly && !file.versions.some(({ discovered }) => predatesKeys(discovered, file, keyring))) return;
  const lastSeenWithout = memory.keys === keysDigestOf(run, EMPTY_KEYRING) ? (record.checkedAt ?? 0) : 0;
  const first_key_time = isoTime(Math.max(firstKeyTime(file, keyring), lastSeenWithout));
  // Even a state that has never seen this provider must then check its imported versions.
  if (file.keyless_time !== undefined) memory.keys ??= keysDigestOf(run, EMPTY_KEYRING);
  const times = { first_key_time, keyless_time: undefined };
  Object.assign(file, times);
  visit.edits.unshift((edit) => edit.setHeader(times));
}
