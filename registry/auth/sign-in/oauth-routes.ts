import { Hono } from "hono";
import { LOGIN } from "../../catalog/documents.ts";
import { RegistryError } from "../../domain/errors.ts";
import { SECOND } from "../../domain/time.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import type { Access } from "../access.ts";
import { approveLogin, readLoginRequest, redeemLogin } from "../cli-login.ts";
import { readForm, readOwnForm, redirect, sessionOf } from "./browser.ts";
import { consentPage } from "./pages.tsx";

/** `login.v1`. https://opentofu.org/docs/internals/login-protocol/ */
export function oauthRoutes(access: Access, providers: readonly IdentityProvider[]): Hono {
  const { ports, settings } = access;
  const routes = new Hono();

  routes.on(["GET", "POST"], LOGIN.authz, async (context) => {
    if (providers.length === 0) {
      throw new RegistryError("not-found", "The operator has not set up sign-in. Ask for a token from `token create`.");
    }
    const request = readLoginRequest(context.req.query());
    const session = await sessionOf(access, context);
    const content = session?.credential.content;
    // Only a fresh word from the provider counts, or one token could renew itself for ever.
    if (!session || content?.kind !== "session") {
      const start = providers.length === 1 ? `/login/${providers[0]?.source}` : "/login";
      const next = `${LOGIN.authz}?${new URLSearchParams(request as Record<string, string>)}`;
      return redirect(`${settings.publicUrl}${start}?next=${encodeURIComponent(next)}`);
    }
    if (context.req.method === "POST") {
      await readOwnForm(context, session);
      return redirect(await approveLogin(ports, request, content.identity));
    }
    return consentPage({
      principal: await (await access.authenticator()).person(content.identity),
      csrfToken: session.csrfToken,
      redirectUri: request.redirect_uri,
      expiresAt: ports.clock.now() + settings.loginLifetime,
    });
  });

  // RFC 6749, sections 5.1 and 5.2.
  routes.post(LOGIN.token, async (context) => {
    const form = await readForm(context);
    if (form.get("grant_type") !== "authorization_code") return context.json({ error: "unsupported_grant_type" }, 400);
    const token = await redeemLogin(ports, form, settings.loginLifetime);
    if (token)
      return context.json({
        access_token: token,
        token_type: "bearer",
        expires_in: Math.floor(settings.loginLifetime / SECOND),
      });
    const error_description = "The code has expired, was used before, or is another client's. Log in again.";
    return context.json({ error: "invalid_grant", error_description }, 400);
  });
  return routes;
}
