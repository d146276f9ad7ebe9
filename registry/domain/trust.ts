import { type KeyHistory, predatesKeys } from "./first-key.ts";
import { hasKeyFiles, hasKeyInUse, type Keyring, keyIdOf, type RegisteredKey } from "./keyring.ts";
import { hasUsableProtocol } from "./manifest.ts";
import type { ProviderVersion } from "./package-schema.ts";
import { NO_VERSION } from "./version.ts";

export const UNSIGNED_POLICIES = ["countersign", "as-is", "hide"] as const;
export type UnsignedPolicy = (typeof UNSIGNED_POLICIES)[number];

export type TrustFacts = Pick<ProviderVersion, "protocols" | "signer" | "signer_subkey" | "needs_countersignature"> & {
  version?: string;
  discovered?: string;
};

export interface TrustContext extends KeyHistory {
  keyring: Keyring;
  policy: UnsignedPolicy;
}

/** What clients get for a provider version: the table in docs/reference/trust.md. */
export type Standing =
  | { kind: "signed"; keys: RegisteredKey[] }
  | { kind: "unchecked"; keys: RegisteredKey[] }
  | { kind: "countersigned" }
  | { kind: "unsigned" }
  /** Not offered, by the operator's policy. */
  | { kind: "hidden"; reason: string }
  /** Taken back, which users are warned about. */
  | { kind: "withdrawn"; reason: string };

export type ServedStanding = Exclude<Standing, { reason: string }>;

const withdrawn = (reason: string): Standing => ({ kind: "withdrawn", reason });

function signedStanding(signer: string, subkey: string | undefined, keyring: Keyring): Standing {
  const key = keyring.keys.find(({ fingerprint }) => fingerprint === signer);
  const name = `Its signing key ${keyIdOf(signer)}`;
  if (!key) return withdrawn(`${name} is missing from the registry, or unreadable.`);
  if (key.revoked) return withdrawn(`${name} was revoked${key.reason ? `: ${key.reason}` : "."}`);
  if (subkey === undefined) return { kind: "signed", keys: [key] };
  const used = key.subkeys.find(({ fingerprint }) => fingerprint === subkey);
  if (used && !used.revoked) return { kind: "signed", keys: [key] };
  return withdrawn(`Its signing subkey ${keyIdOf(subkey)} ${used ? "was revoked" : "is missing from the registry"}.`);
}

function unsignedStanding(version: TrustFacts, policy: UnsignedPolicy): Standing {
  if (policy === "countersign") return { kind: "countersigned" };
  if (policy === "hide") return { kind: "hidden", reason: "This registry lists signed versions only." };
  return version.needs_countersignature
    ? {
        kind: "hidden",
        reason: "Clients cannot use its SHA256SUMS or signature, and this registry does not countersign.",
      }
    : { kind: "unsigned" };
}

export function standingOf(version: TrustFacts, context: TrustContext): Standing {
  const { keyring, hasSignedVersion, policy } = context;
  if (policy !== "as-is" && !hasUsableProtocol(version.protocols)) {
    return { kind: "hidden", reason: `No client speaks its plugin protocol ${version.protocols.join(", ")}.` };
  }
  if (policy !== "as-is" && version.version === NO_VERSION) {
    return { kind: "hidden", reason: `Clients take ${NO_VERSION} for no version at all, and refuse it.` };
  }
  if (version.signer === "none") return unsignedStanding(version, policy);
  if (version.signer !== undefined) return signedStanding(version.signer, version.signer_subkey, keyring);
  if (!hasKeyFiles(keyring) && !hasSignedVersion) return unsignedStanding(version, policy);
  if (policy === "countersign" && predatesKeys(version.discovered, context, keyring)) return { kind: "countersigned" };
  const keys = keyring.keys.filter(({ revoked }) => !revoked);
  return keys.length > 0
    ? { kind: "unchecked", keys }
    : withdrawn("The provider's signing keys are revoked, unreadable or missing.");
}

/** Trust only ratchets up: deleting a key file must not let an unsigned release in. */
export function requiresSignature(
  file: { hasSignedVersion: boolean; allow_unsigned?: unknown },
  keyring: Keyring,
): boolean {
  if (file.allow_unsigned === undefined) return hasKeyFiles(keyring) || file.hasSignedVersion;
  return hasKeyInUse(keyring);
}
