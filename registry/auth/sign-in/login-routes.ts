import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { type Identity, PERSON_SOURCES, type PersonSource } from "../../domain/access/trust-rules.ts";
import { RegistryError } from "../../domain/errors.ts";
import { HOUR, MINUTE } from "../../domain/time.ts";
import { clientNetworkOf } from "../../http/client-address.ts";
import { fieldOf } from "../../http/request-body.ts";
import { type Call, type Route, route } from "../../http/route.ts";
import type { RateCounters } from "../../ports/author-stores.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { listPackages } from "../../tree/read-tree.ts";
import type { Guard } from "../guard.ts";
import { badToken } from "../oidc.ts";
import { permits, requireTrusted } from "../permissions.ts";
import { FAILURE_LIMITS, FailureLimit, spendRate } from "../rate-limit.ts";
import { digestOf, isSameSecret, randomSecret, seal } from "../secrets.ts";
import { issueCredential, newSecret, TOKEN_PREFIX } from "../tokens.ts";
import { CALLBACK_PATHS, cookie, nextPath, redirect, SIGN_IN_PAGE } from "./browser.ts";
import { accountPage, signInPage } from "./pages.tsx";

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
    return [
      // The browser keeps the verifier, and the state is derived from it, so a stranger's visit stores nothing here.
      route(`GET /login/${source}`, declaration, async (context) => {
        const verifier = randomSecret();
        const [state, codeChallenge] = [await digestOf(`state ${verifier}`), await digestOf(verifier)];
        const flow = cookie(context, flowCookie, verifier + nextPath(context.req.query("next")), SIGN_IN_TIMEOUT);
        // While an OIDC provider is down, each of these asks it.
        const ask = (): Promise<string> => provider.authorizationUrl({ redirectUri, state, codeChallenge });
        return redirect(await failures.attempt(clientNetworkOf(context), ask), flow);
      }),
      route(`GET ${CALLBACK_PATHS[source]}`, declaration, async (context, call) => {
        const [, codeVerifier, next] = /^([\w-]{43})(.*)$/.exec(getCookie(context, flowCookie) ?? "") ?? [];
        const { code, state = "" } = context.req.query();
        if (!codeVerifier || !(await isSameSecret(state, await digestOf(`state ${codeVerifier}`)))) {
          throw new RegistryError(
            "unauthenticated",
            "This sign-in has expired, or began in another browser. Start again.",
          );
        }
        if (!code) throw new RegistryError("unauthenticated", `${provider.label} did not sign you in. Start again.`);
        const { identity, hostToken } = await failures.attempt(clientNetworkOf(context), async () => {
          const person = await provider.redeem({ redirectUri, state, code, codeVerifier });
          if (!(welcomesAuthors && person.hostToken) || (await partitions.privacy.isClosed()))
            requireTrusted(await (await guard.authenticator()).person(person.identity));
          return person;
        });
        const session = await replaceSession(context, call, await startSession(identity, hostToken));
        return redirect(publicUrl + nextPath(next), session, cookie(context, flowCookie, "", 0));
      }),
    ];
  }

  return [
    route("GET /login", SIGN_IN_PAGE, ({ req }, { principal }) =>
      signInPage({ providers, next: nextPath(req.query("next")), session: principal?.session }),
    ),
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
    route("GET /account", SIGN_IN_PAGE, async (_, { principal }) => {
      if (!principal?.session) return redirect(`${publicUrl}/login`);
      const view = (await partitions.viewsFor(principal)).find(({ partition }) => partition.ports.isPrivate);
      const packages = view ? await listPackages(view.partition.ports.tree, "") : [];
      return accountPage(
        principal,
        packages.filter((address) => permits(principal, "read", address)),
      );
    }),
    route("POST /logout", SIGN_IN_PAGE, async (context, call) =>
      redirect(`${publicUrl}/login`, await replaceSession(context, call, "")),
    ),
  ];
}
