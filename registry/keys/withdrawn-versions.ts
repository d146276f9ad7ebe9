import { type Keyring, keyringOf } from "../domain/keyring.ts";
import { type ProviderVersion, UPLOAD_SCHEME } from "../domain/package-schema.ts";
import { standingOf } from "../domain/trust.ts";
import { readProvider } from "../tree/read-tree.ts";
import type { AffectedProvider, Revocation } from "./plan-revocation.ts";
import { runLookups, SURVEY_LIMITS, signingOf } from "./survey-releases.ts";

/** The signers that a look at the releases found, by version. */
export type FoundSigners = Map<string, Pick<ProviderVersion, "signer" | "signer_subkey">>;

export interface Attribution {
  found: Map<AffectedProvider, FoundSigners>;
  /** One item for each version that could not be looked up. */
  unchecked: AffectedProvider[];
}

export function afterRevocation(keyring: Keyring, { key: { fingerprint }, subkeys }: Revocation): Keyring {
  const keys = keyring.keys.map((key) => {
    if (key.fingerprint !== fingerprint) return key;
    if (!subkeys) return { ...key, revoked: true };
    const parts = key.subkeys.map((part) => (subkeys.includes(part.fingerprint) ? { ...part, revoked: true } : part));
    return { ...key, subkeys: parts };
  });
  return { ...keyring, keys };
}

/** The versions that the revocation withdraws. The server derives the same from the keys when it answers. */
export async function versionsWithdrawn(
  { tree, address, keyring }: AffectedProvider,
  revocation: Revocation,
  found?: FoundSigners,
): Promise<string[]> {
  const file = await readProvider(tree.ports.tree, address).catch(() => undefined);
  if (!file) return [];
  const isWithdrawn = (entry: ProviderVersion, keyring: Keyring): boolean =>
    standingOf(entry, { ...file, keyring, policy: "countersign" }).kind === "withdrawn";
  const after = afterRevocation(keyring, revocation);
  return file.versions
    .filter((entry) => !entry.withdrawn && !isWithdrawn(entry, keyring))
    .filter((entry) => isWithdrawn({ ...entry, ...found?.get(entry.version) }, after))
    .map(({ version }) => version);
}

/**
 * An imported version names no signer, so it would stay listed under another key, and fail to install. One that was
 * listed before the key was registered may still count as unsigned, and would go on being countersigned.
 */
export async function attributeImported(
  providers: readonly AffectedProvider[],
  { key }: Revocation,
): Promise<Attribution> {
  const imported: { provider: AffectedProvider; entry: ProviderVersion }[] = [];
  for (const provider of providers.filter(({ tree }) => !tree.upstream)) {
    const file = await readProvider(provider.tree.ports.tree, provider.address).catch(() => undefined);
    for (const entry of file?.versions.filter(({ withdrawn }) => !withdrawn) ?? []) {
      const isCrawled = !entry.shasums_url.startsWith(UPLOAD_SCHEME);
      if (!entry.signer || (entry.signer === "none" && isCrawled)) imported.push({ provider, entry });
    }
  }
  // Those that name no signer come first, in case there are too many to look up.
  imported.sort((a, b) => Number(a.entry.signer === "none") - Number(b.entry.signer === "none"));
  const signal = AbortSignal.timeout(SURVEY_LIMITS.milliseconds);
  const found: Attribution["found"] = new Map();
  const unchecked = new Set(imported);
  const tasks = imported.slice(0, SURVEY_LIMITS.releases).map((version) => async () => {
    const { provider, entry } = version;
    const { host } = provider.tree.ports;
    if (!host) return;
    const files = {
      sums: host.file(entry.shasums_url, signal),
      signature: host.file(entry.shasums_signature_url, signal),
    };
    const { fingerprint: signer, subkey } = await signingOf(files, keyringOf([key]).keys);
    unchecked.delete(version);
    if (signer)
      found.set(provider, (found.get(provider) ?? new Map()).set(entry.version, { signer, signer_subkey: subkey }));
  });
  await runLookups(tasks, signal);
  return { found, unchecked: [...unchecked].map(({ provider }) => provider) };
}
