import type { SettingsTable } from "../domain/settings.ts";
import { BOOLEAN, text, type ValueType } from "../domain/value-types.ts";
export const FINGERPRINT: ValueType<string> = {
  placeholder: "hex",
  expected: "the key's whole fingerprint, as gpg --fingerprint shows it",
  parse(given) {
    const fingerprint = given.replace(/\s+/g, "").replace(/^0x/i, "").toUpperCase();
    return /^([0-9A-F]{40}|[0-9A-F]{64})$/.test(fingerprint) ? fingerprint : undefined;
  },
};

export const ENGINE_SETTINGS = {
  engine: { type: BOOLEAN, help: "mirror OpenTofu's own releases from GitHub", nodeOnly: true },
  engineKey: {
    type: text("file"),
    help: "the public key that signs the engine (default: OpenTofu's, fetched once)",
    nodeOnly: true,
  },
  engineFingerprint: {
    type: FINGERPRINT,
    help: "the fingerprint that this key must have (default: OpenTofu's)",
    nodeOnly: true,
  },
} satisfies SettingsTable;
