import { parseName } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { LIST_SEPARATOR, type SettingsOf, type SettingsTable } from "../domain/settings.ts";
import { oneOf } from "../domain/value-types.ts";
import type { SubmissionPolicy } from "./permissions.ts";
export const SUBMISSION_MODES = ["open", "owners", "approval", "off"] as const;

export const SUBMISSION_SETTINGS = {
  submissions: {
    type: oneOf("mode", SUBMISSION_MODES),
    help: "who may submit repositories and keys, once sign-in with GitHub is set up",
    default: "approval",
    hasFlag: false,
  },
  submissionOwners: {
    type: {
      placeholder: "owner",
      expected: "GitHub owners",
      parse: (owner) => parseName(owner.replace(/^@/, ""), "GitHub owner"),
    },
    help: "the only owners under `owners`, and those who need no approval under `approval`",
    separator: LIST_SEPARATOR,
    hasFlag: false,
  },
} satisfies SettingsTable;

export const HOW_TO_TURN_ON =
  "The operator turns them on by registering a GitHub OAuth app, and setting TOFU_REGISTRY_GITHUB_CLIENT_ID, TOFU_REGISTRY_GITHUB_CLIENT_SECRET and TOFU_REGISTRY_PUBLIC_URL.";

export function submissionPolicyOf(settings: SettingsOf<typeof SUBMISSION_SETTINGS>): SubmissionPolicy {
  const { submissions: mode, submissionOwners: owners } = settings;
  if (mode !== "owners" || owners.length > 0) return { mode, owners };
  throw new RegistryError(
    "invalid-input",
    "Submissions are limited to named owners, and none is named. Set TOFU_REGISTRY_SUBMISSION_OWNERS.",
  );
}
