import type { Hono } from "hono";
import { callerId } from "../../auth/caller.ts";
import { FAILURE_LIMITS, FailureLimit } from "../../auth/failure-limit.ts";
import { spendRate } from "../../auth/rate-limit.ts";
import {
  digestOf,
  endSession,
  isSameSecret,
  randomSecret,
  SESSION_LIFETIME,
  startSession,
} from "../../auth/sessions.ts";
import { RegistryError } from "../../domain/errors.ts";
import { MINUTE } from "../../domain/time.ts";
import { clientNetworkOf } from "../../http/client-address.ts";
import type { Log } from "../../ports/runtime.ts";
import type { SelfService } from "../self-service.ts";
import { CALLBACK_PATH, cookieHeader, readCookie, SIGN_IN_PATH, SIGN_OUT_PATH } from "../session-cookie.ts";
import { pageApp, readForm } from "./page.tsx";

const SIGN_IN_LIFETIME = 10 * MINUTE;
const HOME = "/submit";

/** A path of printable characters, which is only ever appended to the public URL, so that it leads nowhere else. */
function localPath(text = ""): string {
  return /^\/[\x21-\x7e]{0,1200}$/.test(text) && !/^\/[/\\]/.test(text) ? text : HOME;
}

function redirect(location: string, ...cookies: string[]): Response {
  const headers = new Headers({ location, "cache-control": "no-store", "referrer-policy": "no-referrer" });
  for (const cookie of cookies) headers.append("set-cookie", cookie);
  return new Response(null, { status: 303, headers });
}

const stateOf = (codeVerifier: string): Promise<string> => digestOf(`state ${codeVerifier}`);

/** OAuth with state and PKCE. Until GitHub has answered, only the browser's cookie remembers the attempt. */
export function signInRoutes(service: SelfService, log: Log): Hono {
  const { publicUrl, signIn } = service;
  const redirectUri = publicUrl + CALLBACK_PATH;
  const failures = new FailureLimit(FAILURE_LIMITS.signIns, service.clock);
  const routes = pageApp(log);

  routes.get(SIGN_IN_PATH, async ({ req }) => {
    const verifier = randomSecret();
    return redirect(
      signIn.authorizationUrl({ redirectUri, state: await stateOf(verifier), codeChallenge: await digestOf(verifier) }),
      cookieHeader(service, "sign-in", `${verifier} ${localPath(req.query("next"))}`, SIGN_IN_LIFETIME),
    );
  });

  routes.get(CALLBACK_PATH, async (context) => {
    const { code, state } = context.req.query();
    const [codeVerifier, next] = readCookie(context, service, "sign-in")?.split(" ") ?? [];
    if (!codeVerifier || !(await isSameSecret(state, await stateOf(codeVerifier)))) {
      throw new RegistryError(
        "forbidden",
        "This sign-in took too long, or did not start in this browser. Sign in again.",
      );
    }
    if (!code)
      throw new RegistryError("unauthenticated", "GitHub did not sign you in. Sign in again, and authorise the app.");
    const { user, token } = await failures.attempt(clientNetworkOf(context), () =>
      signIn.redeem({ redirectUri, code, codeVerifier }),
    );
    await spendRate(service, "sign-ins", callerId(user));
    const earlier = readCookie(context, service, "session");
    if (earlier) await endSession(service, earlier);
    return redirect(
      publicUrl + localPath(next),
      cookieHeader(service, "session", await startSession(service, user, token), SESSION_LIFETIME),
      cookieHeader(service, "sign-in", "", 0),
    );
  });

  routes.post(SIGN_OUT_PATH, async (context) => {
    await readForm(context, service);
    await endSession(service, readCookie(context, service, "session") ?? "");
    return redirect(HOME, cookieHeader(service, "session", "", 0));
  });
  return routes;
}
