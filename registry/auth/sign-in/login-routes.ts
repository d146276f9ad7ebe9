import { type Context, Hono } from "hono";
import { getCookie } from "hono/cookie";
import type { Identity } from "../../domain/access/trust-rules.ts";
import { RegistryError } from "../../domain/errors.ts";
import { MINUTE } from "../../domain/time.ts";
import { clientNetworkOf } from "../../http/client-address.ts";
import { publicError } from "../../http/errors.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { CALLBACK_PATH } from "../../submissions/session-cookie.ts";
import { listPackages } from "../../tree/read-tree.ts";
import type { Access } from "../access.ts";
import { FAILURE_LIMITS, FailureLimit } from "../failure-limit.ts";
import { badToken } from "../oidc.ts";
import { oidcPeople } from "../oidc-people.ts";
import { permits } from "../permissions.ts";
import { digestOf, isSameSecret, randomSecret, SESSION_LIFETIME } from "../sessions.ts";
import { issueCredential, TOKEN_PREFIX } from "../tokens.ts";
import { cookie, nextPath, readOwnForm, redirect, sessionOf } from "./browser.ts";
import { oauthRoutes } from "./oauth-routes.ts";
import { accountPage, problemPage, signInPage } from "./pages.tsx";

const SIGN_IN_TIMEOUT = 10 * MINUTE;
const GROUPS_NAMED = 20;
const NOT_FOR_THE_WEBSITE = `The website takes a token from \`token create\` or \`tofu login\`, which starts with "${TOKEN_PREFIX}".`;

/** Signing in to the website, and through it from the command line. */
export function loginRoutes(access: Access, gitHub: IdentityProvider | undefined): Hono {
  const { ports, settings, cookieName } = access;
  const base = settings.publicUrl;
  const providers = [gitHub, settings.oidc && oidcPeople(settings.oidc, ports.clock)].flatMap((found) => found ?? []);
  const flowCookie = `${cookieName}_flow`;
  const failures = new FailureLimit(FAILURE_LIMITS.signIns, ports.clock);
  const routes = new Hono({ strict: false })
    .onError((error, context) => problemPage(publicError(error, context, access.app.ports.log)))
    .notFound(() => problemPage(new RegistryError("not-found", "There is no such page.")));

  function providerOf({ req }: Context): { provider: IdentityProvider; redirectUri: string } {
    const provider = providers.find(({ source }) => source === req.param("source"));
    // Each has a way back of its own, so that one provider's code is never sent to the other.
    if (provider) return { provider, redirectUri: `${base}${CALLBACK_PATH}/${provider.source}` };
    throw new RegistryError("not-found", "The operator has not set up that way to sign in.");
  }

  async function requireTrusted({ label }: IdentityProvider, identity: Identity): Promise<Identity> {
    if ((await (await access.authenticator()).person(identity)).grants.length > 0) return identity;
    const groups = identity.affiliations.filter(({ kind }) => kind === "group").map(({ name }) => name);
    const named = groups.slice(0, GROUPS_NAMED).join(", ") || "none";
    throw new RegistryError(
      "forbidden",
      `No trust rule gives ${identity.actor} access. The groups that ${label} shows this registry: ${named}. Ask the operator for a rule.`,
    );
  }

  routes.get("/login", ({ req }) => signInPage(providers, nextPath(req.query("next"))));

  routes.post("/login", async (context) => {
    const form = await readOwnForm(context);
    const [token, next] = [form.get("token")?.trim() ?? "", nextPath(form.get("next"))];
    try {
      if (!token.startsWith(TOKEN_PREFIX)) throw badToken(NOT_FOR_THE_WEBSITE);
      await (await access.authenticator()).credential(token, ["token", "login"]);
    } catch (error) {
      if (error instanceof RegistryError) return signInPage(providers, next, error);
      throw error;
    }
    return redirect(base + next, cookie(context, cookieName, token, SESSION_LIFETIME));
  });

  // The browser keeps the verifier, and the state is derived from it, so a stranger's visit stores nothing here.
  routes.get("/login/:source", async (context) => {
    const { provider, redirectUri } = providerOf(context);
    const verifier = randomSecret();
    const [state, codeChallenge] = [await digestOf(`state ${verifier}`), await digestOf(verifier)];
    const flow = cookie(context, flowCookie, verifier + nextPath(context.req.query("next")), SIGN_IN_TIMEOUT);
    // While an OIDC provider is down, each of these asks it.
    const ask = (): Promise<string> => provider.authorizationUrl({ redirectUri, state, codeChallenge });
    return redirect(await failures.attempt(clientNetworkOf(context), ask), flow);
  });

  // GitHub takes any path below an app's callback URL, so the authors' sign-in and this one share an app.
  routes.get(`${CALLBACK_PATH}/:source`, async (context) => {
    const { provider, redirectUri } = providerOf(context);
    const [, codeVerifier, next] = /^([\w-]{43})(.*)$/.exec(getCookie(context, flowCookie) ?? "") ?? [];
    const { code, state = "" } = context.req.query();
    if (!codeVerifier || !(await isSameSecret(state, await digestOf(`state ${codeVerifier}`)))) {
      throw new RegistryError("unauthenticated", "This sign-in has expired, or began in another browser. Start again.");
    }
    if (!code) throw new RegistryError("unauthenticated", `${provider.label} did not sign you in. Start again.`);
    const identity = await failures.attempt(clientNetworkOf(context), async () =>
      requireTrusted(provider, await provider.redeem({ redirectUri, state, code, codeVerifier })),
    );
    const secret = await issueCredential(ports, { kind: "session", identity }, { lifetime: SESSION_LIFETIME });
    const cookies = [cookie(context, cookieName, secret, SESSION_LIFETIME), cookie(context, flowCookie, "", 0)];
    return redirect(base + nextPath(next), ...cookies);
  });

  routes.get("/account", async (context) => {
    const session = await sessionOf(access, context);
    if (!session) return redirect(`${base}/login`);
    const principal = await (await access.authenticator()).principalOf(session.credential);
    const registry = await access.privateRegistry({ create: false });
    const packages = registry ? await listPackages(registry.context.ports.tree, "") : [];
    return accountPage(
      principal,
      packages.filter((address) => permits(principal, "read", address)),
      session.csrfToken,
    );
  });

  routes.post("/logout", async (context) => {
    const session = await sessionOf(access, context);
    await readOwnForm(context, session);
    if (session?.credential.content.kind === "session") await ports.store.takeCredential(session.credential.hash);
    return redirect(`${base}/login`, cookie(context, cookieName, "", 0));
  });

  return routes.route("/", oauthRoutes(access, providers));
}
