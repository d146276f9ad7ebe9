import { createHash, randomUUID } from "node:crypto";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { onTestFinished } from "vitest";
import { json } from "./github/context.ts";
import type { GitHub } from "./github/index.ts";

export const OIDC_CLIENT = { id: "registry", secret: "an oidc secret: with+signs" };

/**
 * An OpenID Connect provider, which also signs jobs' tokens as GitLab does. Anyone may sign in as anyone in
 * `people`, by posting `login` to the authorisation URL.
 */
export async function startIssuer() {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const people: Record<string, { idToken?: JWTPayload; userInfo?: JWTPayload }> = {};
  const codes = new Map<string, { login: string; query: Record<string, string> }>();
  const app = new Hono();
  const port = await new Promise<number>((resolve) => {
    const options = { fetch: (request: Request) => app.fetch(request), hostname: "127.0.0.1", port: 0 };
    const server = serve({ ...options, overrideGlobalObjects: false }, (info) => resolve(info.port));
    onTestFinished(() => void server.close());
  });
  const url = `http://127.0.0.1:${port}`;
  const sign = (claims: JWTPayload) =>
    new SignJWT({ iss: url, exp: Math.floor(Date.now() / 1000) + 300, ...claims })
      .setProtectedHeader({ alg: "ES256" })
      .sign(privateKey);

  app.get("/.well-known/openid-configuration", (c) =>
    c.json({
      issuer: url,
      jwks_uri: `${url}/keys`,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      userinfo_endpoint: `${url}/userinfo`,
    }),
  );
  app.get("/keys", async (c) => c.json({ keys: [await exportJWK(publicKey)] }));
  app.get("/authorize", (c) => c.html('<form method="post"><input name="login"><button>Authorize</button></form>'));
  app.post("/authorize", async (c) => {
    const [query, code] = [c.req.query(), randomUUID()];
    codes.set(code, { query, login: String((await c.req.parseBody()).login) });
    return c.redirect(`${query.redirect_uri}?${new URLSearchParams({ code, state: query.state })}`);
  });
  app.post("/token", async (c) => {
    const client = atob(c.req.header("authorization")?.slice(6) ?? "")
      .split(":")
      .map(decodeURIComponent);
    if (client.join() !== `${OIDC_CLIENT.id},${OIDC_CLIENT.secret}`) return c.json({ error: "invalid_client" }, 401);
    const form = (await c.req.parseBody()) as Record<string, string>;
    const { login = "", query = {} } = codes.get(form.code) ?? {};
    codes.delete(form.code);
    const challenge = createHash("sha256").update(form.code_verifier).digest("base64url");
    if (query.code_challenge !== challenge || query.redirect_uri !== form.redirect_uri) {
      return c.json({ error: "invalid_grant" }, 400);
    }
    const claims = { sub: login, aud: OIDC_CLIENT.id, nonce: query.nonce, ...people[login]?.idToken };
    return c.json({ access_token: login, token_type: "Bearer", id_token: await sign(claims) });
  });
  app.get("/userinfo", (c) => {
    const login = c.req.header("authorization")?.slice(7) ?? "";
    return c.json({ sub: login, ...people[login]?.userInfo });
  });

  const idOf = (path: string) => String(createHash("sha256").update(path).digest().readUInt16BE());
  return {
    url,
    people,
    env: {
      TOFU_REGISTRY_OIDC_ISSUER: url,
      TOFU_REGISTRY_OIDC_CLIENT_ID: OIDC_CLIENT.id,
      TOFU_REGISTRY_OIDC_CLIENT_SECRET: OIDC_CLIENT.secret,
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
