import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type KeyFacts, keyringOf } from "../domain/keyring.ts";
import { checkSignature, readSignature } from "../domain/pgp/signatures.ts";
import { failed, passed, type Step, warning } from "../domain/steps.ts";
import { latestOf } from "../domain/version.ts";
import type { RegistryClient } from "../net/registry-client.ts";
import { unlessMissingThere } from "../net/remote.ts";
import { fetchOfferedRelease, isCountersigned, platformsToAsk } from "./offered-release.ts";
import { readOfferedKeys } from "./upstream-keys.ts";

/** The keys that another registry serves with one version of a provider, and whether they sign it. */
export async function servedKeys(
  client: RegistryClient,
  address: ProviderAddress,
  wanted?: string,
): Promise<{ keys: KeyFacts[]; steps: Step[] }> {
  const { versions = [] } = (await client.versions(address).catch(unlessMissingThere)) ?? {};
  const entry = wanted ? versions.find(({ version }) => version === wanted) : latestOf(versions);
  const name = `${formatAddress(address)} ${entry?.version ?? wanted ?? ""}`.trim();
  if (!entry)
    throw new RegistryError("not-found", `${client.url} lists no ${name}. Check the address and the version.`);
  const [release] = (await fetchOfferedRelease(client, address, entry.version, platformsToAsk(entry).slice(0, 1)))
    .parts;
  const refuse = (why: string): { keys: []; steps: Step[] } => ({ keys: [], steps: [failed("served", why)] });
  if (!release?.keys.length) return refuse(`${client.url} serves no key for ${name}. Ask its author for one.`);
  // Registered as the author's, a registry's own key would block every real release.
  if (isCountersigned(release)) {
    return refuse(`${client.url} countersigns ${name}, so the key is that registry's own. Ask the author for theirs.`);
  }

  const keys = await readOfferedKeys(release.keys);
  const signature = release.signature && (await readSignature(release.signature.bytes));
  const check = signature && (await checkSignature(release.checksums.bytes, signature, keyringOf(keys).keys));
  if (check?.kind !== "valid") {
    return refuse(`None of the keys that ${client.url} serves for ${name} signed it. Try another with --version.`);
  }
  const steps = keys.map((key) => {
    const shown = `${key.fingerprint} ${key.userIds.join(", ")}`;
    if (key.revoked) return warning("served", `${shown} is revoked, and is left out.`);
    return passed("served", `${shown}${key.fingerprint === check.key.fingerprint ? `, which signed ${name}` : ""}`);
  });
  const usable = keys.filter(({ revoked }) => !revoked);
  return usable.length > 0
    ? { keys: usable, steps }
    : refuse(`Every key that ${client.url} serves for ${name} is revoked.`);
}
