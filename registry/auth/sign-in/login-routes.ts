import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { type Identity, PERSON_SOURCES, type PersonSource } from "../../domain/access/trust-rules.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import { HOUR, MINUTE } from "../../domain/time.ts";
import { clientNetworkOf } from "../../http/client-address.ts";
import { fieldOf } from "../../http/request-body.ts";
import { type Call, type Route, route } from "../../http/route.ts";
import type { RateCounters } from "../../ports/author-stores.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { endingLogin, loginRequestAt } from "../cli-login.ts";
import type { Guard } from "../guard.ts";
import { badToken } from "../oidc.ts";
import { requireTrusted } from "../permissions.ts";
import { FAILURE_LIMITS, FailureLimit, spendRate } from "../rate-limit.ts";
import { digestOf, isSameSecret, randomSecret, seal } from "../secrets.ts";
import { issueCredential, newSecret, TOKEN_PREFIX } from "../tokens.ts";
import { CALLBACK_PATHS, cookie, nextPath, previousPage, redirect, SIGN_IN_PAGE } from "./browser.ts";
import { signInPage, unsentFormPage } from "./pages.tsx";

const SESSION_LIFETIME = 8 * HOUR;
const SIGN_IN_TIMEOUT = 10 * MINUTE;
const NOT_FOR_THE_WEBSITE = `The website takes a token from \`token create\` or \`tofu login\`, which starts with "${TOKEN_PREFIX}".`;

export interface SignInOptions {
  providers: readonly IdentityProvider[];
  rates: RateCounters;
  /** Whether anyone on GitHub may sign in to an open registry, to submit. Everyone else needs a trust rule. */
  welcomesAuthors: boolean;
}

/** Signing in to the website, and out. */
export function loginRoutes(guard: Guard, { providers, rates, welcomesAuthors }: SignInOptions): Route[] {
  const {
    ports,
    partitions,
    settings: { publicUrl, cookieName },
  } = guard;
  const flowCookie = `${cookieName}_flow`;
  const failures = new FailureLimit(FAILURE_LIMITS.signIns, ports.clock);

  /** Ends the browser's session, if it has one, and gives it another secret or none. */
  async function replaceSession(context: Context, { principal }: Call, secret: string): Promise<string> {
    if (principal?.session?.signIn) await ports.store.takeCredential(principal.session.signIn);
    return cookie(context, cookieName, secret, secret ? SESSION_LIFETIME : 0);
  }

  async function startSession(identity: Identity, hostToken: string | undefined): Promise<string> {
    const person = identity.affiliations.find(({ kind }) => kind === "user");
    await spendRate({ rates, clock: ports.clock }, "sign-ins", `${identity.source}:${person?.id}`);
    const secret = newSecret();
    const sealedHostToken = hostToken && (await seal(hostToken, secret));
    return issueCredential(
      ports,
      { kind: "session", identity, sealedHostToken },
      { secret, lifetime: SESSION_LIFETIME },
    );
  }

  function providerRoutes(source: PersonSource): Route[] {
    const provider = providers.find((candidate) => candidate.source === source) as IdentityProvider;
    const declaration = {
      ...SIGN_IN_PAGE,
      off: provider ? undefined : "The operator has not set up that way to sign in.",
    };
    const redirectUri = publicUrl + CALLBACK_PATHS[source];

    async function finishSignIn(context: Context, call: Call, codeVerifier: string, next: string): Promise<Response> {
      const { code, state = "", error, error_description: description } = context.req.query();
      if (!code) {
        const said = error ? `: ${quoted([error, description].filter(Boolean).join(": "))}` : "";
        throw new RegistryError("unauthenticated", `${provider.label} did not sign you in${said}. Start again.`);
      }
      const { identity, hostToken } = await failures.attempt(clientNetworkOf(context), async () => {
        const person = await provider.redeem({ redirectUri, state, code, codeVerifier });
        if (!(welcomesAuthors && person.hostToken) || (await partitions.privacy.isClosed()))
          requireTrusted(await (await guard.authenticator()).person(person.identity));
        return person;
      });
      const session = await replaceSession(context, call, await startSession(identity, hostToken));
      return redirect(publicUrl + next, session, cookie(context, flowCookie, "", 0));
    }

    return [
      // The browser keeps the verifier, and the state is derived from it, so a stranger's visit stores nothing here.
      route(`GET /login/${source}`, declaration, async (context) => {
        const [verifier, next] = [randomSecret(), nextPath(context.req.query("next"))];
        const [state, codeChallenge] = [await digestOf(`state ${verifier}`), await digestOf(verifier)];
        const flow = cookie(context, flowCookie, verifier + next, SIGN_IN_TIMEOUT);
        // While an OIDC provider is down, each of these asks it.
        const ask = (): Promise<string> => provider.authorizationUrl({ redirectUri, state, codeChallenge });
        return failures.attempt(clientNetworkOf(context), ask).then((url) => redirect(url, flow), endingLogin(next));
      }),
      route(`GET ${CALLBACK_PATHS[source]}`, declaration, async (context, call) => {
        const [, codeVerifier, next] = /^([\w-]{43})(.*)$/.exec(getCookie(context, flowCookie) ?? "") ?? [];
        if (
          !codeVerifier ||
          !(await isSameSecret(context.req.query("state"), await digestOf(`state ${codeVerifier}`)))
        ) {
          throw new RegistryError(
            "unauthenticated",
            "This sign-in has expired, or began in another browser. Start again.",
          );
        }
        return finishSignIn(context, call, codeVerifier, nextPath(next)).catch(endingLogin(nextPath(next)));
      }),
    ];
  }

  return [
    route("GET /login", SIGN_IN_PAGE, (context, { principal }) => {
      const { next = previousPage(guard.settings, context), unsent } = context.req.query();
      const session = principal?.session;
      // A session that came from a token approves no `tofu login`.
      const canGoOn = loginRequestAt(nextPath(next)) ? session?.signIn : session;
      if (unsent && canGoOn) return unsentFormPage(nextPath(next));
      return signInPage({ providers, next: nextPath(next), session, hasUnsentForm: Boolean(unsent) });
    }),
    route("POST /login", SIGN_IN_PAGE, async (context, call) => {
      const [token, next] = [fieldOf(call.form, "token").trim(), nextPath(fieldOf(call.form, "next"))];
      try {
        if (!token.startsWith(TOKEN_PREFIX)) throw badToken(NOT_FOR_THE_WEBSITE);
        await (await guard.authenticator()).credential(token, ["token", "login"]);
      } catch (error) {
        if (error instanceof RegistryError)
          return signInPage({ providers, next, session: call.principal?.session, error });
        throw error;
      }
      return redirect(publicUrl + next, await replaceSession(context, call, token));
    }),
    ...PERSON_SOURCES.flatMap(providerRoutes),
    route("POST /logout", SIGN_IN_PAGE, async (context, call) =>
      redirect(`${publicUrl}/login`, await replaceSession(context, call, "")),
    ),
  ];
}
