import { RegistryError } from "../domain/errors.ts";
import type { SettingsOf, SettingsTable } from "../domain/settings.ts";
import { DAY, MINUTE, parseDuration } from "../domain/time.ts";
import { isSafeUrl } from "../domain/urls.ts";
import { BOOLEAN, text, type ValueType } from "../domain/value-types.ts";
import type { OAuthClient } from "../ports/identity-provider.ts";
import type { Log } from "../ports/runtime.ts";

const SHORTEST_ADMIN_TOKEN = 16;

const SAFE_URL: ValueType<string> = {
  placeholder: "url",
  expected: "an https URL",
  parse: (url) => (isSafeUrl(url) ? url : undefined),
};

const LIFETIME: ValueType<number> = {
  placeholder: "duration",
  expected: "a duration from 1m to 365d",
  parse(given) {
    const lifetime = parseDuration(given) ?? 0;
    return lifetime >= MINUTE && lifetime <= 365 * DAY ? lifetime : undefined;
  },
};

export const ACCESS_SETTINGS = {
  private: { type: BOOLEAN, help: "close the registry: answer only callers who have permission, until `private open`" },
  adminToken: {
    type: text("secret"),
    help: `a token with the scope admin, of ${SHORTEST_ADMIN_TOKEN} characters or more`,
    hasFlag: false,
  },
  githubClientId: {
    type: text("id"),
    help: "a GitHub OAuth app, which turns on sign-in with GitHub and submissions",
    hasFlag: false,
  },
  githubClientSecret: { type: text("secret"), help: "the OAuth app's secret", hasFlag: false },
  oidcIssuer: { type: SAFE_URL, help: "an OpenID Connect provider at which people sign in", hasFlag: false },
  oidcClientId: { type: text("id"), help: "this registry's OIDC client", hasFlag: false },
  oidcClientSecret: { type: text("secret"), help: "the OIDC client's secret, unless it is public", hasFlag: false },
  oidcScopes: {
    type: text("scope"),
    help: "what to ask the OIDC provider for, besides openid",
    default: "profile email",
    separator: /[\s,]+/,
    hasFlag: false,
  },
  oidcGroupsClaim: {
    type: text("claim"),
    help: "the claim that lists a person's groups",
    default: "groups",
    hasFlag: false,
  },
  actionsIssuer: {
    type: SAFE_URL,
    help: "who signs the tokens of GitHub Actions jobs (default: by GitHub's URL)",
    hasFlag: false,
  },
  loginLifetime: { type: LIFETIME, help: "how long a token from `tofu login` lasts", default: "7d", hasFlag: false },
} satisfies SettingsTable;

type Given = SettingsOf<typeof ACCESS_SETTINGS> & { publicUrl?: string };

export interface OidcSettings {
  issuer: string;
  /** The secret is empty for a public client. */
  client: OAuthClient;
  scopes: string;
  groupsClaim: string;
}

export interface AccessSettings {
  /** Without a final slash, or "" when it is not known. */
  publicUrl: string;
  adminToken?: string;
  cookieName: string;
  actionsIssuer: string;
  gitHubClient?: OAuthClient;
  oidc?: OidcSettings;
  /** Those whose people may sign in. */
  signInIssuers: string[];
  /** Of a token from `tofu login`. */
  loginLifetime: number;
}

const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);

function oidcOf({
  oidcIssuer: issuer,
  oidcClientId: id,
  oidcClientSecret: secret = "",
  ...given
}: Given): OidcSettings | undefined {
  if (!issuer && !id && !secret) return undefined;
  if (!issuer || !id) throw invalid("Set both TOFU_REGISTRY_OIDC_ISSUER and TOFU_REGISTRY_OIDC_CLIENT_ID, or neither.");
  return {
    issuer: issuer.replace(/\/\.well-known\/openid-configuration$/, ""),
    client: { id, secret },
    scopes: [...new Set(["openid", ...given.oidcScopes])].join(" "),
    groupsClaim: given.oidcGroupsClaim,
  };
}

/** Checks the settings that depend on each other. */
export function accessSettingsOf(
  given: Given,
  gitHub: { serverUrl: string; actionsIssuer: string },
  log: Log,
): AccessSettings {
  const { publicUrl = "", githubClientId: id, githubClientSecret: secret, adminToken } = given;
  if (!id !== !secret)
    throw invalid("Set both TOFU_REGISTRY_GITHUB_CLIENT_ID and TOFU_REGISTRY_GITHUB_CLIENT_SECRET, or neither.");
  const [gitHubClient, oidc] = [id && secret ? { id, secret } : undefined, oidcOf(given)];
  // A request's Host header is the caller's to choose, so it cannot be the way back from a provider.
  if ((gitHubClient || oidc) && !isSafeUrl(publicUrl)) {
    throw invalid(
      "Sign-in needs the registry's public URL, which must be https unless it is on localhost. Set --public-url or TOFU_REGISTRY_PUBLIC_URL.",
    );
  }
  const isGuessable = adminToken !== undefined && adminToken.length < SHORTEST_ADMIN_TOKEN;
  if (isGuessable) {
    log.warn(
      `TOFU_REGISTRY_ADMIN_TOKEN is ignored, since it has under ${SHORTEST_ADMIN_TOKEN} characters. Make one with \`openssl rand -hex 32\`.`,
    );
  }
  return {
    publicUrl,
    adminToken: isGuessable ? undefined : adminToken,
    // The prefix keeps a neighbouring host from setting it.
    cookieName: `${publicUrl.startsWith("https:") ? "__Host-" : ""}registry_access`,
    actionsIssuer: given.actionsIssuer ?? gitHub.actionsIssuer,
    gitHubClient,
    oidc,
    signInIssuers: [...(gitHubClient ? [gitHub.serverUrl] : []), ...(oidc ? [oidc.issuer] : [])],
    loginLifetime: given.loginLifetime,
  };
}
