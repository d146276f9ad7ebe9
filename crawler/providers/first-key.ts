import { firstKeyTime, predatesKeys } from "../../registry/domain/first-key.ts";
import { EMPTY_KEYRING, type Keyring } from "../../registry/domain/keyring.ts";
import type { ProviderFile } from "../../registry/domain/package-file.ts";
import type { ProviderVersion } from "../../registry/domain/package-schema.ts";
import { isoTime } from "../../registry/domain/time.ts";
import { digestOf, type Run } from "../run.ts";
import type { Visit } from "../visit.ts";

export function keysDigestOf(run: Run, { keys, unreadable }: Keyring): string {
  return digestOf(run, [keys.map(({ armor, revoked, retired }) => [armor, revoked, retired]), unreadable]);
}

/** Whether a file has imported versions, and nothing yet to tell which of them came before its provider's keys. */
export function lacksFirstKeyTime({ first_key_time, hasSignedVersion, versions }: ProviderFile): boolean {
  return first_key_time === undefined && !hasSignedVersion && versions.some(({ signer }) => signer === undefined);
}

/** Records when a provider with imported versions got its first key, ahead of any signer that the visit records. */
export function recordFirstKey(visit: Visit<ProviderVersion>, keyring: Keyring): void {
  const { run, file, memory, record } = visit;
  if (keyring.keys.length === 0 || keyring.unreadable.length > 0 || !lacksFirstKeyTime(file)) return;
  // The public registry's tools add no field that nothing depends on.
  if (run.options.addOnly && !file.versions.some(({ discovered }) => predatesKeys(discovered, file, keyring))) return;
  const lastSeenWithout = memory.keys === keysDigestOf(run, EMPTY_KEYRING) ? (record.checkedAt ?? 0) : 0;
  const first_key_time = isoTime(Math.max(firstKeyTime(file, keyring), lastSeenWithout));
  file.first_key_time = first_key_time;
  visit.edits.unshift((edit) => edit.setHeader({ first_key_time }));
}
