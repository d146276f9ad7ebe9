import { RegistryError } from "../../registry/domain/errors.ts";
import { type Host, tokenVariable } from "../../registry/domain/host.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { credentialFor, readClientSettings } from "../net/client-settings.ts";
import { networkFault } from "../net/network-faults.ts";

/** A job's token lasts five minutes, which a large upload may outlive. */
const RENEW_AFTER = 2 * MINUTE;

export interface TokenSource {
  /** Where the token is from, for messages. */
  place: string;
  token(): Promise<string>;
}

function actionsTokens(send: typeof fetch, requestUrl: string, requestToken: string, audience: string): TokenSource {
  const url = new URL(requestUrl);
  url.searchParams.set("audience", audience);
  let held = { token: "", at: 0 };
  async function token(): Promise<string> {
    if (Date.now() - held.at < RENEW_AFTER) return held.token;
    const init = { headers: { authorization: `Bearer ${requestToken}` }, signal: AbortSignal.timeout(MINUTE) };
    const response = await send(url, init).catch((error: unknown) => {
      throw new RegistryError("upstream-unavailable", `The job's OIDC token: ${networkFault(error, url).detail}`);
    });
    const { value } = ((await response.json().catch(() => undefined)) ?? {}) as { value?: unknown };
    if (!response.ok || typeof value !== "string") {
      throw new RegistryError(
        "unauthenticated",
        `GitHub gave the job no OIDC token (HTTP ${response.status}). Check that it has "id-token: write", and run it again.`,
      );
    }
    held = { token: value, at: Date.now() };
    return value;
  }
  return { place: "this job's OIDC token", token };
}

/** Undefined unless the text can go into a header. An error from `fetch` would quote it. */
export function sendableToken(text: string): string | undefined {
  return /^[\x21-\x7e]+$/.test(text.trim()) ? text.trim() : undefined;
}

export function fixedToken(place: string, text: string): TokenSource {
  const token = sendableToken(text);
  if (token) return { place, token: async () => token };
  throw new RegistryError(
    "unauthenticated",
    `The token in ${place} is empty, or has spaces or line breaks in it. Set it to the token alone.`,
  );
}

export function publisherToken(send: typeof fetch, registry: string): TokenSource {
  const { TOFU_REGISTRY_TOKEN, ACTIONS_ID_TOKEN_REQUEST_URL, ACTIONS_ID_TOKEN_REQUEST_TOKEN } = process.env;
  if (TOFU_REGISTRY_TOKEN?.trim()) return fixedToken("TOFU_REGISTRY_TOKEN", TOFU_REGISTRY_TOKEN);
  if (ACTIONS_ID_TOKEN_REQUEST_URL && ACTIONS_ID_TOKEN_REQUEST_TOKEN) {
    return actionsTokens(send, ACTIONS_ID_TOKEN_REQUEST_URL, ACTIONS_ID_TOKEN_REQUEST_TOKEN, registry);
  }
  const { host } = new URL(registry);
  const credential = credentialFor(readClientSettings(), host);
  if (credential) return fixedToken(credential.place, credential.token);
  const remedy = process.env.GITHUB_ACTIONS
    ? 'Give the job "permissions: id-token: write", or set TOFU_REGISTRY_TOKEN.'
    : process.env.GITLAB_CI
      ? `Give the job "id_tokens: { TOFU_REGISTRY_TOKEN: { aud: ${registry} } }".`
      : `Set TOFU_REGISTRY_TOKEN or ${tokenVariable(host as Host)} to one from \`token create --scope publish\`.`;
  throw new RegistryError("unauthenticated", `There is no token for ${host}. ${remedy}`);
}
