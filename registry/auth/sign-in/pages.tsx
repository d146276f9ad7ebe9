import type { JSX } from "hono/jsx/jsx-runtime";
import { describeGrant, namespacesIn, type Principal } from "../../domain/access/grants.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import type { RegistryError } from "../../domain/errors.ts";
import { isoDate } from "../../domain/time.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { Notice, renderPage } from "../../web/layout.tsx";
import { RateLimitError } from "../rate-limit.ts";

export function signInPage(
  providers: readonly IdentityProvider[],
  next: string,
  error?: RegistryError,
): Promise<Response> {
  return renderPage(
    { title: "Sign in", narrow: true, status: error?.status },
    <>
      <h1>Sign in</h1>
      <p>Sign in to see the private packages that you may read.</p>
      {error && <Notice tone="failed">{error.message}</Notice>}
      {providers.map(({ source, label }) => (
        <p>
          <a class="button" href={`/login/${source}?next=${encodeURIComponent(next)}`}>
            Sign in with {label}
          </a>
        </p>
      ))}
      <form method="post" action="/login">
        <input type="hidden" name="next" value={next} />
        <div class="field">
          <label for="token">{providers.length > 0 ? "Or use a token" : "Token"}</label>
          <input id="token" name="token" type="password" autocomplete="off" required />
        </div>
        <button type="submit" class="button secondary">
          Sign in with the token
        </button>
      </form>
    </>,
  );
}

function Grants({ principal }: { principal: Principal }): JSX.Element {
  if (principal.grants.length === 0)
    return <Notice tone="warning">No rule gives you access. {principal.remedy}</Notice>;
  return (
    <ul>
      {[...new Set(principal.grants.map(describeGrant))].map((grant) => (
        <li>{grant}</li>
      ))}
    </ul>
  );
}

export interface Consent {
  principal: Principal;
  csrfToken: string;
  redirectUri: string;
  expiresAt: number;
}

/** The form posts to the page's own URL, which holds the client's request. */
export function consentPage({ principal, csrfToken, redirectUri, expiresAt }: Consent): Promise<Response> {
  return renderPage(
    { title: "Log in from the command line", narrow: true, formTargets: [new URL(redirectUri).origin] },
    <>
      <h1>Log in from the command line</h1>
      <p>
        A program on this computer asks for a token for <strong>{principal.actor}</strong>. Until {isoDate(expiresAt)}{" "}
        it could:
      </p>
      <Grants principal={principal} />
      <p>
        Go on only if you have just run <code>tofu login</code> or <code>terraform login</code>.
      </p>
      <form method="post">
        <input type="hidden" name="csrf" value={csrfToken} />
        <button type="submit" class="button">
          Give it a token
        </button>{" "}
        <a href="/account">Cancel</a>
      </form>
    </>,
  );
}

const PACKAGES_SHOWN = 1000;

export function accountPage(principal: Principal, packages: readonly Address[], csrfToken: string): Promise<Response> {
  const namespaces = namespacesIn(principal.grants);
  return renderPage(
    { title: "Your access", narrow: true },
    <>
      <h1>Your access</h1>
      <p>
        You are signed in as <strong>{principal.actor}</strong>, and may:
      </p>
      <Grants principal={principal} />
      {namespaces.length > 0 && <h2>Namespaces</h2>}
      {namespaces.map((namespace) => (
        <p>
          <a href={`/namespaces/${namespace}`}>{namespace}</a>
        </p>
      ))}
      <h2>Private packages</h2>
      {packages.length === 0 && <p>There are none that you may read.</p>}
      {packages.length > 0 && (
        <ul>
          {packages.slice(0, PACKAGES_SHOWN).map((address) => (
            <li>
              <a href={`/${address.kind}s/${formatAddress(address)}`}>{formatAddress(address)}</a> ({address.kind})
            </li>
          ))}
        </ul>
      )}
      {packages.length > PACKAGES_SHOWN && <p>Search finds the other {packages.length - PACKAGES_SHOWN}.</p>}
      <form method="post" action="/logout">
        <input type="hidden" name="csrf" value={csrfToken} />
        <button type="submit" class="button secondary">
          Sign out
        </button>
      </form>
    </>,
  );
}

export async function problemPage(error: RegistryError): Promise<Response> {
  const page = await renderPage(
    { title: "Not signed in", narrow: true, status: error.status },
    <>
      <h1>That did not work</h1>
      <Notice tone="failed">{error.message}</Notice>
      <p>
        <a href="/login">Sign in</a>
      </p>
    </>,
  );
  if (error instanceof RateLimitError) page.headers.set("retry-after", String(error.retryAfterSeconds));
  return page;
}
