import { LOGIN } from "../../catalog/documents.ts";
import { textIn } from "../../domain/bytes.ts";
import { SECOND } from "../../domain/time.ts";
import { readBody, SMALL_BODY, validInput } from "../../http/request-body.ts";
import { type Handler, type Route, route } from "../../http/route.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { approveLogin, endingLogin, loginRequest, reasonOfDenial, redeemLogin } from "../cli-login.ts";
import type { Guard } from "../guard.ts";
import { requireTrusted } from "../permissions.ts";
import { redirect, SIGN_IN_PAGE, signInUrl } from "./browser.ts";
import { consentPage } from "./pages.tsx";
import { unsentFormUrl } from "./unsent-form.ts";
/** `login.v1`. https://opentofu.org/docs/internals/login-protocol/ */
export function oauthRoutes({ ports, settings }: Guard, providers: readonly IdentityProvider[]): Route[] {
  const off =
    providers.length > 0 ? undefined : "The operator has not set up sign-in. Ask for a token from `token create`.";

  const lifetime = async (): Promise<number> =>
    Math.min(settings.loginLifetime, (await ports.store.longestLifetime()) ?? Number.POSITIVE_INFINITY);

  const authorize: Handler = async ({ req }, { principal, form }) => {
    const request = validInput(loginRequest, req.query(), "request of `tofu login`");
    const next = `${LOGIN.authz}?${new URLSearchParams(request as Record<string, string>)}`;
    // Only a sign-in at the provider counts, or one token could renew itself for ever.
    if (!principal?.session?.signIn || !principal.identity) {
      const source = providers.length === 1 ? providers[0]?.source : undefined;
      return redirect(form ? unsentFormUrl(settings, next) : signInUrl(settings, next, source));
    }
    try {
      requireTrusted(principal);
      if (form) return redirect(await approveLogin(ports, request, principal.identity));
    } catch (error) {
      return endingLogin(next)(error);
    }
    return consentPage(principal, request, ports.clock.now() + (await lifetime()));
  };

  return [
    route(`GET ${LOGIN.authz}`, { ...SIGN_IN_PAGE, off }, authorize),
    route(`POST ${LOGIN.authz}`, { ...SIGN_IN_PAGE, off }, authorize),
    // RFC 6749, sections 5.1 and 5.2.
    route(`POST ${LOGIN.token}`, { target: "registry", permission: "none" }, async (context) => {
      context.header("cache-control", "no-store");
      const form = new URLSearchParams(textIn(await readBody(context, SMALL_BODY)));
      if (form.get("grant_type") !== "authorization_code")
        return context.json({ error: "unsupported_grant_type" }, 400);
      const reason = reasonOfDenial(form.get("code") ?? "");
      if (reason !== undefined) return context.json({ error: "access_denied", error_description: reason }, 400);
      const lasts = await lifetime();
      const token = await redeemLogin(ports, form, lasts);
      const expires_in = Math.floor(lasts / SECOND);
      if (token) return context.json({ access_token: token, token_type: "bearer", expires_in });
      const error_description = "The code has expired, was used before, or is another client's. Log in again.";
      return context.json({ error: "invalid_grant", error_description }, 400);
    }),
  ];
}
