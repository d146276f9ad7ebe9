import type { JSX } from "hono/jsx/jsx-runtime";
import { describeGrant, type Principal, type Session } from "../../domain/access/grants.ts";
import type { RegistryError } from "../../domain/errors.ts";
import { isoDate } from "../../domain/time.ts";
import type { Page } from "../../http/route.ts";
import type { IdentityProvider } from "../../ports/identity-provider.ts";
import { Button, Field, PostForm } from "../../web/forms.tsx";
import { renderPage } from "../../web/layout.tsx";
import { Notice } from "../../web/parts.tsx";
import { denialUrl, type LoginRequest, loginRequestAt } from "../cli-login.ts";

interface SignIn {
  providers: readonly IdentityProvider[];
  next: string;
  /** The one that this sign-in would replace. */
  session?: Session;
  error?: RegistryError;
  /** Whether a form led here, since its session had ended. */
  hasUnsentForm?: boolean;
}

export function signInPage({ providers, next, session, error, hasUnsentForm }: SignIn): Page {
  const login = loginRequestAt(next);
  const tokenLabel = providers.length > 0 ? "Or use a token" : "Token";
  return renderPage(
    { title: "Sign in", narrow: true, status: error?.status },
    <>
      {hasUnsentForm && (
        <Notice tone="warning">
          Your session had ended, so nothing was changed. Sign in, and send the form again.
        </Notice>
      )}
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
      {login ? (
        <p>
          <a href={denialUrl(login)}>Cancel</a>
        </p>
      ) : (
        <PostForm action="/login" session={session} values={{ next }}>
          <Field name="token" label={tokenLabel} type="password" autocomplete="off" required />
          <Button secondary label="Sign in with the token" />
        </PostForm>
      )}
    </>,
  );
}

/** For someone whose form was from an earlier session, and who is signed in again already. */
export function unsentFormPage(next: string): Page {
  return renderPage(
    { title: "The form was not sent", narrow: true },
    <>
      <p class="lead">You have signed in since that page was opened, so nothing was changed.</p>
      <p class="actions">
        <Button href={next} label="Go back and try again" />
      </p>
    </>,
  );
}

export function Grants({ principal }: { principal: Principal }): JSX.Element {
  return (
    <ul>
      {[...new Set(principal.grants.map(describeGrant))].map((grant) => (
        <li>{grant}</li>
      ))}
    </ul>
  );
}

/** The form posts to the page's own URL, which holds the client's request. */
export function consentPage(principal: Principal, request: LoginRequest, expiresAt: number): Page {
  return renderPage(
    { title: "Log in from the command line", narrow: true, formTargets: [new URL(request.redirect_uri).origin] },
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
        <div class="actions">
          <Button label="Give it a token" />
          <Button secondary href={denialUrl(request)} label="Cancel" />
        </div>
      </PostForm>
    </>,
  );
}
