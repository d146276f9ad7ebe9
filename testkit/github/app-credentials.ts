import { createPublicKey, type KeyObject } from "node:crypto";
import { decodeJwt, jwtVerify } from "jose";
import { secondsOf, timestamp } from "../git/time.ts";
import { json } from "../replies.ts";
import { apiError, notFound, type RouteContext, type Site } from "./context.ts";
import type { Owner } from "./model.ts";
import type { RestRouter } from "./rest-router.ts";
import { profileJson } from "./rest-shapes.ts";

export interface AppOptions {
  appId: number | string;
  publicKeyPem: string;
  tokenLifetimeSeconds?: number;
  /** The login that the app is installed on. */
  account?: string;
}

interface Installation {
  id: number;
  appId: string;
  key: KeyObject;
  account: Owner;
  tokenLifetimeSeconds: number;
}

const MAX_JWT_LIFETIME = 600;
const PERMISSIONS = { contents: "read", metadata: "read" };

/** Adds the routes that trade an app's JWT for a token, and returns the function that installs an app. */
export function addAppRoutes(rest: RestRouter, site: Site): (options: AppOptions) => number {
  const installations: Installation[] = [];

  const appRoute = (operation: string, handler: (c: RouteContext, own: Installation[]) => Response) => {
    const authenticated = async (c: RouteContext) => {
      const own = await installationsOfCaller(c, installations).catch((error: Error) => error);
      return own instanceof Error ? apiError(401, `Bad JSON web token: ${own.message}`) : handler(c, own);
    };
    rest.route(operation, authenticated, { free: true, ownAuth: true });
  };

  appRoute("GET /app/installations", (c, own) => rest.page(c, own, (item) => installationJson(site, item)));
  appRoute("POST /app/installations/{installation_id}/access_tokens", (c, own) => {
    const installation = own.find(({ id }) => id === Number(c.req.param("installation_id")));
    if (!installation) return notFound();
    const expiry = Math.ceil(Date.now() / 1000 + installation.tokenLifetimeSeconds);
    const token = site.tokens.issue("ghs", new Date(expiry * 1000));
    return json({ token, expires_at: timestamp(expiry), permissions: PERMISSIONS, repository_selection: "all" }, 201);
  });

  return ({ appId, publicKeyPem, tokenLifetimeSeconds = 3600, account = "app-owner" }) => {
    const id = site.model.nextId();
    const key = createPublicKey(publicKeyPem);
    installations.push({
      id,
      appId: String(appId),
      key,
      account: site.model.ensureOwner(account),
      tokenLifetimeSeconds,
    });
    return id;
  };
}

async function installationsOfCaller(c: RouteContext, installations: Installation[]): Promise<Installation[]> {
  const [, jwt = ""] = /^bearer (\S+)$/i.exec(c.req.header("authorization") ?? "") ?? [];
  const issuer = String(decodeJwt(jwt).iss);
  const own = installations.filter(({ appId }) => appId === issuer);
  if (!own[0]) throw new Error("the issuer is not a known app");
  const { payload } = await jwtVerify(jwt, own[0].key, { algorithms: ["RS256"], requiredClaims: ["iat", "exp"] });
  if (Number(payload.iat) > secondsOf()) throw new Error("'iat' is in the future");
  if (Number(payload.exp) > secondsOf() + MAX_JWT_LIFETIME) throw new Error("'exp' is too far in the future");
  return own;
}

function installationJson(site: Site, { id, appId, account }: Installation) {
  return {
    id,
    // An app may also be named by its client id, which is not a number.
    app_id: Number(appId) || id,
    app_slug: "test-app",
    // The published schema wants an enterprise's fields on every account.
    account: { ...profileJson(site, account), name: account.login, slug: account.login },
    target_id: account.id,
    target_type: account.type,
    repository_selection: "all",
    permissions: PERMISSIONS,
    events: [],
    single_file_name: null,
    suspended_by: null,
    suspended_at: null,
    access_tokens_url: `${site.apiUrl}/app/installations/${id}/access_tokens`,
    repositories_url: `${site.apiUrl}/installation/repositories`,
    html_url: `${site.url}/settings/installations/${id}`,
    created_at: timestamp(account.createdAt),
    updated_at: timestamp(account.createdAt),
  };
}
