import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { json } from "../replies.ts";
import type { App, Site } from "./context.ts";
import type { Repository } from "./repository.ts";

/** Where GitHub Enterprise Server has its issuer. */
const ISSUER_PATH = "/_services/token";

// An RSA key takes a while to make, so all stand-ins share one.
let shared: ReturnType<typeof generateKeyPair> | undefined;
function keyPair() {
  shared ??= generateKeyPair("RS256");
  return shared;
}

/** The issuer of GitHub Actions' tokens. Returns the function that gives a job its token. */
export function addActionsIssuer(app: App, site: Site) {
  const issuer = () => site.url + ISSUER_PATH;
  app.get(`${ISSUER_PATH}/.well-known/openid-configuration`, () =>
    json({ issuer: issuer(), jwks_uri: `${issuer()}/.well-known/jwks` }),
  );
  app.get(`${ISSUER_PATH}/.well-known/jwks`, async () =>
    json({ keys: [{ ...(await exportJWK((await keyPair()).publicKey)), kid: "actions", alg: "RS256", use: "sig" }] }),
  );

  return async function actionsToken(repo: Repository, audience: string, claims: JWTPayload = {}) {
    const now = Math.floor(Date.now() / 1000);
    return new SignJWT({
      iss: issuer(),
      aud: audience,
      sub: `repo:${repo.fullName}:ref:refs/tags/v1.0.0`,
      iat: now,
      nbf: now - 600,
      exp: now + 300,
      repository: repo.fullName,
      repository_id: String(repo.id),
      repository_owner: repo.owner.login,
      repository_owner_id: String(repo.owner.id),
      ref: "refs/tags/v1.0.0",
      event_name: "push",
      ...claims,
    })
      .setProtectedHeader({ alg: "RS256", kid: "actions", typ: "JWT" })
      .sign((await keyPair()).privateKey);
  };
}
