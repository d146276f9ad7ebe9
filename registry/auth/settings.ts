import { RegistryError } from "../domain/errors.ts";
import { DAY, MINUTE, parseDuration } from "../domain/time.ts";
import { isSafeUrl } from "../domain/urls.ts";
import type { OAuthClient } from "../ports/sign-in.ts";

type Environment = Record<string, string | undefined>;

const SHORTEST_ADMIN_TOKEN = 16;

export interface OidcSettings {
  issuer: string;
  /** The secret is empty for a public client. */
  client: OAuthClient;
  scopes: string;
  groupsClaim: string;
}

export interface AccessSettings {
  /** `serve --private` */
  isClosed: boolean;
  /** Without a final slash, or "" when it is not known. */
  publicUrl: string;
  adminToken?: string;
  /** For the log: what was set and is not used. */
  warning?: string;
  actionsIssuer: string;
  gitHubClient?: OAuthClient;
  oidc?: OidcSettings;
  /** Those whose people may sign in. */
  signInIssuers: string[];
  /** Of a token from `tofu login`. */
  loginLifetime: number;
}

export interface Deployment {
  isClosed: boolean;
  publicUrl: string;
  gitHub: { serverUrl: string; actionsIssuer: string };
}

const invalid = (message: string): RegistryError => new RegistryError("invalid-input", message);

type Variables = (name: string) => string | undefined;

function oidcFrom(variable: Variables): OidcSettings | undefined {
  const [issuer, id, secret = ""] = ["OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"].map(variable);
  if (!issuer && !id && !secret) return undefined;
  if (!issuer || !id) throw invalid("Set both TOFU_REGISTRY_OIDC_ISSUER and TOFU_REGISTRY_OIDC_CLIENT_ID, or neither.");
  if (!isSafeUrl(issuer)) throw invalid("TOFU_REGISTRY_OIDC_ISSUER must be an https URL.");
  const scopes = new Set(["openid", ...(variable("OIDC_SCOPES") ?? "profile email").split(/[\s,]+/)]);
  return {
    issuer: issuer.replace(/\/\.well-known\/openid-configuration$/, ""),
    client: { id, secret },
    scopes: [...scopes].join(" "),
    groupsClaim: variable("OIDC_GROUPS_CLAIM") ?? "groups",
  };
}

export function accessSettingsFrom(environment: Environment, deployment: Deployment): AccessSettings {
  const { isClosed, publicUrl, gitHub } = deployment;
  const variable: Variables = (name) => environment[`TOFU_REGISTRY_${name}`]?.trim() || undefined;
  const [id, secret, adminToken] = ["GITHUB_CLIENT_ID", "GITHUB_CLIENT_SECRET", "ADMIN_TOKEN"].map(variable);
  const gitHubClient = id && secret ? { id, secret } : undefined;
  const oidc = oidcFrom(variable);
  if ((gitHubClient || oidc) && !isSafeUrl(publicUrl)) {
    throw invalid(
      "Sign-in needs the registry's public URL, which must be https unless it is on localhost. Set --public-url or TOFU_REGISTRY_PUBLIC_URL.",
    );
  }
  const loginLifetime = parseDuration(variable("LOGIN_LIFETIME") ?? "7d") ?? 0;
  if (loginLifetime < MINUTE || loginLifetime > 365 * DAY) {
    throw invalid("TOFU_REGISTRY_LOGIN_LIFETIME must be a duration from 1m to 365d.");
  }
  // One that can be guessed opens nothing.
  const isGuessable = adminToken !== undefined && adminToken.length < SHORTEST_ADMIN_TOKEN;
  return {
    isClosed,
    publicUrl,
    adminToken: isGuessable ? undefined : adminToken,
    warning: isGuessable
      ? `TOFU_REGISTRY_ADMIN_TOKEN is ignored, since it has under ${SHORTEST_ADMIN_TOKEN} characters. Make one with \`openssl rand -hex 32\`.`
      : undefined,
    actionsIssuer: variable("ACTIONS_ISSUER") ?? gitHub.actionsIssuer,
    gitHubClient,
    oidc,
    signInIssuers: [...(gitHubClient ? [gitHub.serverUrl] : []), ...(oidc ? [oidc.issuer] : [])],
    loginLifetime,
  };
}
