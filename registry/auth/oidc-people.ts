import { decodeJwt } from "jose";
import * as z from "zod";
import type { Affiliation, Identity } from "../domain/access/trust-rules.ts";
import { decodeText, readAll } from "../domain/bytes.ts";
import { quoted, RegistryError } from "../domain/errors.ts";
import { MIB } from "../domain/limits.ts";
import { SECOND } from "../domain/time.ts";
import { isSafeUrl } from "../domain/urls.ts";
import type { IdentityProvider } from "../ports/identity-provider.ts";
import type { Clock } from "../ports/runtime.ts";
import { badToken, OidcVerifier } from "./oidc.ts";
import { digestOf } from "./secrets.ts";
import type { OidcSettings } from "./settings.ts";

const LISTING_TIMEOUT = 10 * SECOND;
const MOST_GROUPS = 1000;

const endpoint = z.string().refine(isSafeUrl);
const discovery = z.object({
  issuer: z.string(),
  authorization_endpoint: endpoint,
  token_endpoint: endpoint,
  userinfo_endpoint: endpoint.optional(),
  token_endpoint_auth_methods_supported: z.array(z.string()).optional(),
});
const grant = z.object({
  id_token: z.string().optional(),
  access_token: z.string().optional(),
  error: z.string().optional(),
});
const profile = z.record(z.string(), z.unknown());

type Claims = Record<string, unknown>;

const misconfigured = (what: string): RegistryError => new RegistryError("upstream-unavailable", what);

async function ask<T>(url: string, schema: z.ZodType<T>, init?: RequestInit): Promise<T> {
  try {
    const { body, headers } = await fetch(url, {
      ...init,
      redirect: "manual",
      signal: AbortSignal.timeout(LISTING_TIMEOUT),
    });
    const text = decodeText(await readAll(body, MIB, "The answer"));
    // UserInfo may be signed. It comes straight from the provider, so it is trusted as the unsigned form is.
    return schema.parse(
      headers.get("content-type")?.startsWith("application/jwt") ? decodeJwt(text) : JSON.parse(text),
    );
  } catch {
    // The cause may quote the body, which may hold a token.
    throw misconfigured(
      `${url} gave no usable answer. Try again, or have the operator check TOFU_REGISTRY_OIDC_ISSUER.`,
    );
  }
}

/** A claim's name may hold dots, as a URL does, or be a path such as `realm_access.roles`. */
function groupsIn(claims: Claims, name: string): string[] | undefined {
  const value =
    claims[name] ?? name.split(".").reduce<unknown>((inner, key) => (inner as Claims | undefined)?.[key], claims);
  return value === undefined || value === null
    ? undefined
    : [value].flat().filter((group) => typeof group === "string");
}

function identityOf({ issuer, groupsClaim }: OidcSettings, claims: Claims): Identity {
  const id = String(claims.sub);
  // Some providers let anyone type any address.
  const email = typeof claims.email === "string" && String(claims.email_verified) === "true" ? claims.email : undefined;
  const groups = (groupsIn(claims, groupsClaim) ?? []).slice(0, MOST_GROUPS);
  return {
    source: "oidc",
    issuer,
    actor: `oidc:${email ?? id}`,
    affiliations: [
      ...[id, ...(email ? [email] : [])].map((name): Affiliation => ({ kind: "user", name, id })),
      ...groups.map((name): Affiliation => ({ kind: "group", name })),
    ],
  };
}

/** People at an OpenID Connect provider. https://openid.net/specs/openid-connect-core-1_0.html#CodeFlowAuth */
export function oidcPeople(settings: OidcSettings, clock: Clock): IdentityProvider {
  const { client, scopes, groupsClaim } = settings;
  const base = settings.issuer.replace(/\/$/, "");
  let known: (z.infer<typeof discovery> & { verifier: OidcVerifier }) | undefined;

  async function provider(): Promise<NonNullable<typeof known>> {
    if (known) return known;
    const found = await ask(`${base}/.well-known/openid-configuration`, discovery);
    if (found.issuer.replace(/\/$/, "") !== base) {
      throw misconfigured(`${base} describes another issuer. The operator must correct TOFU_REGISTRY_OIDC_ISSUER.`);
    }
    known = { ...found, verifier: new OidcVerifier(found.issuer, client.id, clock) };
    return known;
  }

  async function exchange(form: Record<string, string>): Promise<z.infer<typeof grant>> {
    const { token_endpoint: url, token_endpoint_auth_methods_supported: methods } = await provider();
    const [body, headers] = [new URLSearchParams(form), new Headers({ accept: "application/json" })];
    if (client.secret && (methods?.includes("client_secret_basic") ?? true)) {
      headers.set("authorization", `Basic ${btoa([client.id, client.secret].map(encodeURIComponent).join(":"))}`);
    } else {
      body.set("client_id", client.id);
      if (client.secret) body.set("client_secret", client.secret);
    }
    return ask(url, grant, { method: "POST", headers, body });
  }

  return {
    source: "oidc",
    label: new URL(base).host,
    async authorizationUrl({ redirectUri, state, codeChallenge }) {
      const url = new URL((await provider()).authorization_endpoint);
      const query = {
        response_type: "code",
        client_id: client.id,
        redirect_uri: redirectUri,
        scope: scopes,
        state,
        nonce: await digestOf(`nonce ${state}`),
        code_challenge: codeChallenge,
        code_challenge_method: "S256",
      };
      for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
      return url.href;
    },

    async redeem({ redirectUri, state, code, codeVerifier }) {
      const form = { grant_type: "authorization_code", code, redirect_uri: redirectUri, code_verifier: codeVerifier };
      const { id_token: idToken, access_token: accessToken, error } = await exchange(form);
      if (error === "invalid_grant") throw badToken("The sign-in has expired, or was used before. Sign in again.");
      if (!idToken) {
        const said = error ? `, with ${quoted(error)}` : "";
        throw misconfigured(`${base} refuses this registry${said}. The operator must check its client id and secret.`);
      }
      const { verifier, userinfo_endpoint: userInfo } = await provider();
      const claims: Claims = await verifier.verify(idToken);
      if (!claims.sub || claims.nonce !== (await digestOf(`nonce ${state}`))) {
        throw badToken("The provider answered for another sign-in. Sign in again.");
      }
      // Some providers keep the groups or the address out of the ID token.
      if ((groupsIn(claims, groupsClaim) && claims.email) || !userInfo || !accessToken)
        return { identity: identityOf(settings, claims) };
      const more = await ask(userInfo, profile, { headers: { authorization: `Bearer ${accessToken}` } });
      // An address and the word that it is verified must come from the same place.
      const address = claims.email
        ? { email_verified: claims.email_verified }
        : { email_verified: more.email_verified };
      return { identity: identityOf(settings, more.sub === claims.sub ? { ...more, ...claims, ...address } : claims) };
    },
  };
}
