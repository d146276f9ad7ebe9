import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { describeGrant, namespacesIn, type Principal, type Session } from "../../domain/access/grants.ts";
import { type Address, formatAddress } from "../../domain/address.ts";
import type { Page } from "../../http/route.ts";
import { Button, PostForm } from "../../web/forms.tsx";
import { renderPage } from "../../web/layout.tsx";
import { namespaceUrl, packageUrl } from "../../web/links.ts";
import { NextSteps } from "../../web/next-steps.tsx";
import { Notice, Table, Time } from "../../web/parts.tsx";
import type { TokenSummary } from "../tokens.ts";
import { Grants } from "./pages.tsx";

const PACKAGES_SHOWN = 1000;

export type Revocation = "revoked" | "missing";

interface Account {
  principal: Principal;
  /** The private ones that they may read. */
  packages: readonly Address[];
  tokens: readonly TokenSummary[];
  /** Of the form that was just sent. */
  outcome?: Revocation;
}

function tokenRow({ name, kind, grants, created, expires, last_used }: TokenSummary, session?: Session): Child[] {
  const isThisSession = kind === "session" && session?.signIn?.startsWith(name.slice("session:".length));
  const purpose = kind === "login" ? "From tofu login or terraform login" : "A browser's sign-in";
  return [
    <>
      <span class="version">{name}</span>
      <p class="hint">{grants ? `May ${grants.map(describeGrant).join("; ")}` : purpose}</p>
    </>,
    <Time at={created} exact />,
    last_used ? <Time at={last_used} /> : "Never",
    expires ? <Time at={expires} /> : "Never",
    isThisSession ? (
      <span class="badge">this browser</span>
    ) : (
      <PostForm action="/account" session={session} values={{ revoke: name }}>
        <button class="button secondary" type="submit" aria-label={`Revoke ${name}`}>
          Revoke
        </button>
      </PostForm>
    ),
  ];
}

function Packages({ packages }: Pick<Account, "packages">): JSX.Element {
  if (packages.length === 0) return <p>There are none that you may read.</p>;
  return (
    <>
      <ul>
        {packages.slice(0, PACKAGES_SHOWN).map((address) => (
          <li>
            <a href={packageUrl(formatAddress(address))}>{formatAddress(address)}</a> ({address.kind})
          </li>
        ))}
      </ul>
      {packages.length > PACKAGES_SHOWN && (
        <p>
          <a href="/search">Search</a> finds the other {packages.length - PACKAGES_SHOWN}.
        </p>
      )}
    </>
  );
}

export function accountPage({ principal, packages, tokens, outcome }: Account): Page {
  const namespaces = namespacesIn(principal.grants);
  const newestFirst = tokens.toSorted((a, b) => b.created.localeCompare(a.created));
  return renderPage(
    { title: "Your access", narrow: true, status: outcome === "missing" ? 404 : 200 },
    <>
      {outcome === "revoked" && <Notice tone="passed">The token is revoked.</Notice>}
      {outcome === "missing" && <Notice tone="warning">You have no such token. It may be revoked already.</Notice>}
      <p>
        You are signed in as <strong>{principal.actor}</strong>
        {principal.grants.length > 0 ? ", and may:" : "."}
      </p>
      {principal.grants.length > 0 ? (
        <Grants principal={principal} />
      ) : (
        <>
          <p>No rule gives you access to private packages. {principal.remedy}</p>
          <NextSteps steps={[{ to: "sign-in" }]} />
        </>
      )}
      <PostForm action="/logout" session={principal.session}>
        <Button secondary label="Sign out" />
      </PostForm>
      <Table
        title="Your tokens"
        head={["Token", "Created", "Last used", "Expires", "Action"]}
        rows={newestFirst.map((token) => tokenRow(token, principal.session))}
      />
      {namespaces.length > 0 && <h2>Namespaces</h2>}
      {namespaces.map((namespace) => (
        <p>
          <a href={namespaceUrl(namespace)}>{namespace}</a>
        </p>
      ))}
      <h2>Private packages</h2>
      <Packages packages={packages} />
    </>,
  );
}
