import { createHash, generateKeyPairSync } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { decodeJwt, type JWTPayload, SignJWT } from "jose";
import type { GitHub } from "./github/index.ts";
import { json } from "./replies.ts";
import { listenOn } from "./servers.ts";

export const OIDC_CLIENT = { id: "registry", secret: "an oidc secret: with+signs" };

const SIGN_IN_FORM = `<!doctype html><title>Provider</title><form method="post"><label>Username <input name="login"></label>
  <button>Authorize</button> <button name="cancel" value="true">Cancel</button></form>`;

interface Person {
  idToken?: JWTPayload;
  userInfo?: JWTPayload;
  /** Overwrites claims of the finished ID token, as no correct provider would. */
  forged?: JWTPayload;
}

/**
 * The OpenID Connect provider `oidc-provider`, whose key also signs jobs' tokens as GitLab's does. Anyone may sign in
 * as anyone in `people`, by posting `login` to the page that it shows. `client` adds to the registry's registration.
 */
export async function startIssuer({ isPublic = false, client = {} as Record<string, string> } = {}) {
  const people: Record<string, Person> = {};
  const { url } = await listenOn((request, response) =>
    request.url?.startsWith("/interaction/") ? interact(request, response) : provider.callback()(request, response),
  );
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const algorithm = client.id_token_signed_response_alg ?? "ES256";
  const otherKey = {
    EdDSA: () => generateKeyPairSync("ed25519"),
    PS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
    RS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
  }[algorithm]?.().privateKey;
  // Loading it takes half a second, and most tests that import this file start no issuer.
  const { default: Provider } = await import("oidc-provider");
  const provider = new Provider(url, {
    clients: [
      {
        client_id: OIDC_CLIENT.id,
        ...(isPublic ? { token_endpoint_auth_method: "none" } : { client_secret: OIDC_CLIENT.secret }),
        redirect_uris: ["https://registry.example.test/auth/callback/oidc"],
        id_token_signed_response_alg: algorithm,
        ...client,
      },
    ],
    jwks: { keys: [privateKey, otherKey].flatMap((key) => key?.export({ format: "jwk" }) ?? []) },
    claims: { profile: ["groups", "realm"], email: ["email", "email_verified"] },
    // Otherwise it keeps every claim for UserInfo.
    conformIdTokenClaims: false,
    findAccount: (_: unknown, sub: string) => ({
      accountId: sub,
      claims: (use: string) => ({ sub, ...people[sub]?.[use === "id_token" ? "idToken" : "userInfo"] }),
    }),
    // Its own pages load a font from the internet.
    features: { devInteractions: { enabled: false }, jwtUserinfo: { enabled: true } },
    renderError: (context: { body: unknown }, error: object) => Object.assign(context, { body: error }),
    cookies: { keys: ["a key for tests"] },
    ttl: Object.fromEntries(["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((kind) => [kind, 3600])),
  });
  // The registry starts later, on a port that is not known yet.
  provider.Client.prototype.redirectUriAllowed = (uri: string) => new URL(uri).pathname === "/auth/callback/oidc";

  async function interact(request: IncomingMessage, response: ServerResponse) {
    if (request.method === "GET") return response.setHeader("content-type", "text/html").end(SIGN_IN_FORM);
    const form = new URLSearchParams(await text(request));
    if (form.has("cancel"))
      return provider.interactionFinished(request, response, {
        error: "access_denied",
        error_description: "Cancelled",
      });
    const { params } = await provider.interactionDetails(request, response);
    const accountId = form.get("login");
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  }

  const sign = (claims: JWTPayload) =>
    new SignJWT({ iss: url, exp: Math.floor(Date.now() / 1000) + 300, ...claims })
      .setProtectedHeader({ alg: "ES256" })
      .sign(privateKey);
  provider.use(async (context: { body?: { id_token?: string } }, next: () => Promise<void>) => {
    await next();
    const claims = context.body?.id_token ? decodeJwt(context.body.id_token) : {};
    const { forged } = people[claims.sub ?? ""] ?? {};
    if (forged) context.body = { ...context.body, id_token: await sign({ ...claims, ...forged }) };
  });

  const idOf = (path: string) => String(createHash("sha256").update(path).digest().readUInt16BE());
  return {
    url,
    people,
    env: {
      TOFU_REGISTRY_OIDC_ISSUER: url,
      TOFU_REGISTRY_OIDC_CLIENT_ID: OIDC_CLIENT.id,
      ...(!isPublic && { TOFU_REGISTRY_OIDC_CLIENT_SECRET: OIDC_CLIENT.secret }),
    },
    /** What `id_tokens` gives a job of this project. */
    gitLabToken(project: string, aud: string, claims: JWTPayload = {}) {
      const group = project.slice(0, project.lastIndexOf("/"));
      return sign({
        aud,
        project_path: project,
        project_id: idOf(project),
        job_project_id: idOf(project),
        namespace_path: group,
        namespace_id: idOf(group),
        ref: "v1.0.0",
        ref_type: "tag",
        ref_protected: "true",
        pipeline_source: "push",
        ...claims,
      });
    },
  };
}

/** Makes the stand-in list each person's organisations, and teams written as ORG/TEAM, a page at a time. */
export function giveGroups(github: GitHub, groups: Record<string, string[]>) {
  const idOf = (name: string) => github.site.model.ensureOwner(name.replace("/", "-")).id;
  for (const kind of ["orgs", "teams"]) {
    github.app.get(`/api/v3/user/${kind}`, (c) => {
      const grant = github.site.users.grantOf(c);
      const names = (grant?.scopes.includes("read:org") && groups[grant.user.login]) || [];
      const items = names.flatMap((name): object[] => {
        const [login, slug] = name.split("/");
        if (kind === "orgs") return slug ? [] : [{ id: idOf(name), login }];
        return slug ? [{ id: idOf(name), slug, organization: { login } }] : [];
      });
      const [size, page] = [Number(c.req.query("per_page") ?? 30), Number(c.req.query("page") ?? 1)];
      return json(items.slice((page - 1) * size, page * size));
    });
  }
}
