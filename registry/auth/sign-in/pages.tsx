import type { JSX } from "hono/jsx/jsx-runtime";
import { describeGrant, namespacesIn, type Principal, type Session } from "../../domain/access/grants.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import type { RegistryError } from "../../domain/errors.ts";
import { isoDate } from "../../domain/time.ts";
import type { Page } from "../../http/route.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { renderPage } from "../../web/layout.tsx";
import { namespaceUrl, packageUrl } from "../../web/links.ts";
import { Notice } from "../../web/parts.tsx";

interface SignIn {
  providers: readonly IdentityProvider[];
  next: string;
  /** The one that this sign-in would replace. */
  session?: Session;
  error?: RegistryError;
}

export function signInPage({ providers, next, session, error }: SignIn): Page {
  const tokenLabel = providers.length > 0 ? "Or use a token" : "Token";
  return renderPage(
    { title: "Sign in", narrow: true, status: error?.status },
    <>
      <p>
        Sign in to see the private packages that you may read
        {providers.some(({ source }) => source === "github") && ", or to submit your own"}.
      </p>
      {error && <Notice tone="failed">{error.message}</Notice>}
      {providers.map(({ source, label }) => (
        <p>
          <Button href={`/login/${source}?next=${encodeURIComponent(next)}`} label={`Sign in with ${label}`} />
        </p>
      ))}
      <PostForm action="/login" session={session} values={{ next }}>
        <Field name="token" label={tokenLabel} type="password" autocomplete="off" required />
        <Button secondary label="Sign in with the token" />
      </PostForm>
    </>,
  );
}

function Grants({ principal }: { principal: Principal }): JSX.Element {
  return (
    <ul>
      {[...new Set(principal.grants.map(describeGrant))].map((grant) => (
        <li>{grant}</li>
      ))}
    </ul>
  );
}

/** The form posts to the page's own URL, which holds the client's request. */
export function consentPage(principal: Principal, redirectUri: string, expiresAt: number): Page {
  return renderPage(
    { title: "Log in from the command line", narrow: true, formTargets: [new URL(redirectUri).origin] },
    <>
      <p>
        A program on this computer asks for a token for <strong>{principal.actor}</strong>. Until {isoDate(expiresAt)}{" "}
        it could:
      </p>
      <Grants principal={principal} />
      <p>
        Go on only if you have just run <code>tofu login</code> or <code>terraform login</code>.
      </p>
      <PostForm session={principal.session}>
        <Button label="Give it a token" /> <a href="/account">Cancel</a>
      </PostForm>
    </>,
  );
}

const PACKAGES_SHOWN = 1000;

export function accountPage(principal: Principal, packages: readonly Address[]): Page {
  const namespaces = namespacesIn(principal.grants);
  return renderPage(
    { title: "Your access", narrow: true },
    <>
      <p>
        You are signed in as <strong>{principal.actor}</strong>
        {principal.grants.length > 0 ? ", and may:" : "."}
      </p>
      {principal.grants.length > 0 ? (
        <Grants principal={principal} />
      ) : (
        <p>No rule gives you access to private packages. {principal.remedy}</p>
      )}
      {namespaces.length > 0 && <h2>Namespaces</h2>}
      {namespaces.map((namespace) => (
        <p>
          <a href={namespaceUrl(namespace)}>{namespace}</a>
        </p>
      ))}
      <h2>Private packages</h2>
      {packages.length === 0 && <p>There are none that you may read.</p>}
      {packages.length > 0 && (
        <ul>
          {packages.slice(0, PACKAGES_SHOWN).map((address) => (
            <li>
              <a href={packageUrl(formatAddress(address))}>{formatAddress(address)}</a> ({address.kind})
            </li>
          ))}
        </ul>
      )}
      {packages.length > PACKAGES_SHOWN && <p>Search finds the other {packages.length - PACKAGES_SHOWN}.</p>}
      <PostForm action="/logout" session={principal.session}>
        <Button secondary label="Sign out" />
      </PostForm>
    </>,
  );
}
