import { createHash, randomBytes } from "node:crypto";
import { bytes, json, redirect, text } from "../replies.ts";
import type { App, Site } from "./context.ts";
import type { Owner } from "./model.ts";

export const OAUTH_APP = { id: "Iv1.standin", secret: "oauthSecretThatMustNeverBeLogged" };

const SIGN_IN_PAGE = `<!doctype html><html lang="en"><title>Sign in</title><link rel="icon" href="data:,">
<form method="post"><label>Username <input name="login"></label>
<button>Authorize</button><button name="cancel" value="1">Cancel</button></form>`;

/** The web flow of one OAuth app. Anyone may sign in as anyone, by posting `login` to the authorisation URL. */
export function addOAuthRoutes(app: App, site: Site): void {
  const codes = new Map<string, { user: Owner; query: Record<string, string> }>();

  app.on(["GET", "POST"], "/login/oauth/authorize", (c) => {
    const query = c.req.query();
    if (query.client_id !== OAUTH_APP.id) return text("Not Found", 404);
    if (c.req.method === "GET") return bytes(SIGN_IN_PAGE, "text/html; charset=utf-8");
    const form = new URLSearchParams(c.env.body.toString());
    const back = new URL(query.redirect_uri ?? "");
    if (query.state) back.searchParams.set("state", query.state);
    if (form.has("cancel")) back.searchParams.set("error", "access_denied");
    else {
      const code = randomBytes(10).toString("hex");
      codes.set(code, { user: site.model.ensureOwner(form.get("login") ?? "", "User"), query });
      back.searchParams.set("code", code);
    }
    return redirect(back.href, 302);
  });

  // As on GitHub, a failure has status 200.
  app.post("/login/oauth/access_token", (c) => {
    const form = Object.fromEntries(new URLSearchParams(c.env.body.toString()));
    if (form.client_id !== OAUTH_APP.id || form.client_secret !== OAUTH_APP.secret) {
      return json({ error: "incorrect_client_credentials" });
    }
    const issued = codes.get(form.code ?? "");
    codes.delete(form.code ?? "");
    const challenge = form.code_verifier && createHash("sha256").update(form.code_verifier).digest("base64url");
    if (!issued || issued.query.code_challenge !== challenge) return json({ error: "bad_verification_code" });
    if (issued.query.redirect_uri !== form.redirect_uri) return json({ error: "redirect_uri_mismatch" });
    const token = site.tokens.issue("gho");
    const scopes = (issued.query.scope ?? "").split(/[ ,]/);
    site.users.grants.set(token, { user: issued.user, scopes });
    return json({ access_token: token, token_type: "bearer", scope: scopes.join(",") });
  });
}
