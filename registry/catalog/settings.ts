import type { SettingsTable } from "../domain/settings.ts";
import { UNSIGNED_POLICIES } from "../domain/trust.ts";
import { BASE_URL, oneOf, text } from "../domain/value-types.ts";
export const CATALOG_SETTINGS = {
  publicUrl: { type: BASE_URL, help: "the URL that clients use, for absolute links and for sign-in" },
  unsigned: {
    type: oneOf("policy", UNSIGNED_POLICIES),
    help: `what clients get for providers without a key: ${UNSIGNED_POLICIES.join(", ")}`,
    default: "countersign",
  },
  signingKey: {
    type: text("file"),
    help: "the armored private key to countersign with: a file, or on a Worker its text (default: one that the registry makes)",
  },
} satisfies SettingsTable;
