import { RegistryError } from "../../registry/domain/errors.ts";
import { type Host, tokenVariable } from "../../registry/domain/host.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import type { TokenSource } from "./api-client.ts";
import { type Credential, credentialFor, readClientSettings } from "./client-settings.ts";
import { networkFault } from "./network-faults.ts";

/** A job's token lasts five minutes, which a large upload may outlive. */
const RENEW_AFTER = 2 * MINUTE;

function actionsTokens(requestUrl: string, requestToken: string, audience: string): TokenSource {
  const url = new URL(requestUrl);
  url.searchParams.set("audience", audience);
  let cached = { token: "", at: 0 };
  async function token(): Promise<string> {
    if (Date.now() - cached.at < RENEW_AFTER) return cached.token;
    const init = { headers: { authorization: `Bearer ${requestToken}` }, signal: AbortSignal.timeout(MINUTE) };
    const response = await fetch(url, init).catch((error: unknown) => {
      throw new RegistryError("upstream-unavailable", `The job's OIDC token: ${networkFault(error, url).detail}`);
    });
    const { value } = ((await response.json().catch(() => undefined)) ?? {}) as { value?: unknown };
    if (!response.ok || typeof value !== "string") {
      throw new RegistryError(
        "unauthenticated",
        `GitHub gave the job no OIDC token (HTTP ${response.status}). Check that it has "id-token: write", and run it again.`,
      );
    }
    cached = { token: value, at: Date.now() };
    return value;
  }
  return { place: "this job's OIDC token", token };
}

/** Checked, since an error from `fetch` would quote a token that cannot go into a header. */
export function checkedToken({ place, token }: Pick<Credential, "place" | "token">): string {
  if (/^[\x21-\x7e]+$/.test(token.trim())) return token.trim();
  throw new RegistryError(
    "unauthenticated",
    `The token in ${place} is empty, or has spaces or line breaks in it. Set it to the token alone.`,
  );
}

export function fixedToken(place: string, token: string): TokenSource {
  return { place, token: async () => token };
}

/** From the documented variable, or else the other. A server's own admin token may hold spaces. */
export function adminToken(documented: "TOFU_REGISTRY_TOKEN" | "TOFU_REGISTRY_ADMIN_TOKEN"): TokenSource {
  const place = [documented, "TOFU_REGISTRY_TOKEN", "TOFU_REGISTRY_ADMIN_TOKEN"].find((name) => process.env[name]);
  const token = (place && process.env[place]?.trim()) ?? "";
  if (place && /^[\x20-\x7e]+$/.test(token)) return fixedToken(place, token);
  throw new RegistryError("invalid-input", `Put an admin token, and nothing else, in ${documented}.`);
}

/** Without a variable, a person's token from `tofu login` serves. */
export function adminTokenOrLogin(registry: string): TokenSource {
  if (process.env.TOFU_REGISTRY_TOKEN || process.env.TOFU_REGISTRY_ADMIN_TOKEN)
    return adminToken("TOFU_REGISTRY_TOKEN");
  const { host } = new URL(registry);
  const credential = credentialFor(readClientSettings(), host);
  if (credential) return fixedToken(credential.place, checkedToken(credential));
  throw new RegistryError(
    "unauthenticated",
    `Put an admin token in TOFU_REGISTRY_TOKEN, or run \`tofu login ${host}\` as an admin.`,
  );
}

export function registryToken(): Pick<Credential, "place" | "token"> | undefined {
  const token = process.env.TOFU_REGISTRY_TOKEN?.trim();
  return token ? { place: "TOFU_REGISTRY_TOKEN", token } : undefined;
}

/** From the variable, or else as tofu finds one for that host. */
export function readerToken(registry: string): TokenSource | undefined {
  const credential = registryToken() ?? credentialFor(readClientSettings(), new URL(registry).host);
  return credential && fixedToken(credential.place, checkedToken(credential));
}

export function publisherToken(registry: string): TokenSource {
  const { ACTIONS_ID_TOKEN_REQUEST_URL, ACTIONS_ID_TOKEN_REQUEST_TOKEN } = process.env;
  if (!registryToken() && ACTIONS_ID_TOKEN_REQUEST_URL && ACTIONS_ID_TOKEN_REQUEST_TOKEN) {
    return actionsTokens(ACTIONS_ID_TOKEN_REQUEST_URL, ACTIONS_ID_TOKEN_REQUEST_TOKEN, registry);
  }
  const { host } = new URL(registry);
  const tokens = readerToken(registry);
  if (tokens) return tokens;
  const remedy = process.env.GITHUB_ACTIONS
    ? 'Give the job "permissions: id-token: write", or set TOFU_REGISTRY_TOKEN.'
    : process.env.GITLAB_CI
      ? `Give the job "id_tokens: { TOFU_REGISTRY_TOKEN: { aud: ${registry} } }".`
      : `Set TOFU_REGISTRY_TOKEN or ${tokenVariable(host as Host)} to one from \`token create --scope publish\`.`;
  throw new RegistryError("unauthenticated", `There is no token for ${host}. ${remedy}`);
}
