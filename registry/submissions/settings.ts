import { SUBMISSION_MODES, type SubmissionPolicy } from "../auth/permissions.ts";
import { parseName } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { OAuthClient } from "../ports/sign-in.ts";

export type Environment = Record<string, string | undefined>;

export interface SubmissionSettings {
  client: OAuthClient;
  policy: SubmissionPolicy;
  /** Where GitHub sends people back to, and the audience that jobs' tokens must name. */
  publicUrl: string;
  /** Replaces the one that follows from GitHub's URL. */
  actionsIssuer?: string;
}

const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);

function isSafeUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === "https:" || (protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname));
}

function policyFrom(environment: Environment): SubmissionPolicy {
  const owners = (environment.TOFU_REGISTRY_SUBMISSION_OWNERS ?? "")
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map((owner) => parseName(owner.replace(/^@/, ""), "GitHub owner"));
  const named = environment.TOFU_REGISTRY_SUBMISSIONS?.trim().toLowerCase() || "approval";
  const mode = SUBMISSION_MODES.find((candidate) => candidate === named);
  if (!mode) throw invalid(`TOFU_REGISTRY_SUBMISSIONS must be one of ${SUBMISSION_MODES.join(", ")}.`);
  if (mode === "owners" && owners.length === 0) {
    throw invalid("Submissions are limited to named owners, and none is named. Set TOFU_REGISTRY_SUBMISSION_OWNERS.");
  }
  return { mode, owners };
}

/** Undefined until sign-in is configured. */
export function submissionSettingsFrom(environment: Environment, publicUrl: string): SubmissionSettings | undefined {
  const id = environment.TOFU_REGISTRY_GITHUB_CLIENT_ID?.trim();
  const secret = environment.TOFU_REGISTRY_GITHUB_CLIENT_SECRET?.trim();
  if (!id && !secret) return undefined;
  if (!id || !secret) {
    throw invalid("Set both TOFU_REGISTRY_GITHUB_CLIENT_ID and TOFU_REGISTRY_GITHUB_CLIENT_SECRET, or neither.");
  }
  // A request's Host header is the caller's to choose, so it can be neither the audience nor the way back.
  if (!isSafeUrl(publicUrl)) {
    throw invalid(
      "Sign-in needs the registry's public URL, which must be https unless it is on localhost. Set --public-url or TOFU_REGISTRY_PUBLIC_URL.",
    );
  }
  const actionsIssuer = environment.TOFU_REGISTRY_ACTIONS_ISSUER?.trim() || undefined;
  if (actionsIssuer && !isSafeUrl(actionsIssuer)) throw invalid("TOFU_REGISTRY_ACTIONS_ISSUER must be an https URL.");
  return { client: { id, secret }, policy: policyFrom(environment), publicUrl, actionsIssuer };
}
