import { engineReleases } from "../../crawler/engine-releases.ts";
import { createSources } from "../../crawler/sources/index.ts";
import type { KeyFacts } from "../../registry/domain/keyring.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { readKeyFacts } from "../../registry/domain/pgp/public-keys.ts";
import type { EngineSource } from "../../registry/engine/engine.ts";
import { findEngineKey, pinnedKey } from "../../registry/engine/engine-key.ts";
import { OPENTOFU_FINGERPRINT } from "../../registry/engine/release-names.ts";
import { Remote } from "../../registry/net/remote.ts";
import type { EngineStore } from "../../registry/ports/mirror-stores.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { readInput } from "../read-input.ts";
/** OpenTofu's releases, and the key that must have signed them. A key file that was named must work. */
export async function openEngineSource(
  ports: Ports,
  { store, outbound, signal }: { store: EngineStore; outbound: Outbound; signal?: AbortSignal },
  settings: RegistrySettings,
): Promise<EngineSource> {
  const { engineFingerprint: fingerprint = OPENTOFU_FINGERPRINT, engineKey } = settings;
  const given = engineKey && (await readInput(engineKey, LIMITS.keyBytes, "The engine's key"));
  let key: KeyFacts | undefined = given ? pinnedKey(await readKeyFacts(given), fingerprint) : undefined;
  const remote = new Remote({ outbound, trustedOrigins: [] });
  return {
    ...engineReleases(createSources(settings, ports.log)),
    signal,
    async key() {
      key ??= await findEngineKey({ tree: ports.tree, store, remote }, fingerprint);
      return key;
    },
  };
}
