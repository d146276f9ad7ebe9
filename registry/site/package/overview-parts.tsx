import type { JSX } from "hono/jsx/jsx-runtime";
import { whyUnaddressable } from "../../domain/address.ts";
import { isPrerelease } from "../../domain/version.ts";
import { TrustBadge, TrustStatement } from "../../status/trust-badge.tsx";
import { Notice } from "../../web/layout.tsx";
import { packageUrl } from "../../web/links.ts";
import { Snippet, Time } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

const RECENT_VERSIONS = 5;

/** What a reader should know before using this version: how far it is trusted, and what clients will warn about. */
export function Advice({ request: { subject, shown } }: { request: PackageRequest }): JSX.Element {
  const { name, address, latest, warnings } = subject;
  const problem = whyUnaddressable(address);
  if (problem) {
    return (
      <Notice tone="failed">
        <strong>No client can install this address:</strong> {problem}.
      </Notice>
    );
  }
  return (
    <>
      {!latest && (
        <Notice tone="warning">
          No version can be installed yet. <a href={packageUrl(name, "status")}>The status tab</a> says why.
        </Notice>
      )}
      {shown && <TrustStatement verdict={shown} namespace={address.namespace} />}
      {latest && shown !== latest && (
        <Notice tone="info">
          The latest version is <a href={packageUrl(name)}>{latest.version}</a>.
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="warning">
          <strong>Clients are warned:</strong>
          {warnings.map((warning) => (
            <div>{warning}</div>
          ))}
        </Notice>
      )}
    </>
  );
}

/** Allows later releases that promise to be compatible. A pre-release is only ever chosen by its exact number. */
export function constraintFor(version: string): string {
  const [major, minor] = version.split(".");
  if (isPrerelease(version) || version.includes("+")) return version;
  return major === "0" ? `~> ${version}` : `~> ${major}.${minor}`;
}

/** `code` is given this package's source address and a version constraint. */
export function Usage({
  request,
  code,
}: {
  request: PackageRequest;
  code(source: string, version: string): string;
}): JSX.Element | null {
  const { subject, shown, registryUrl } = request;
  if (shown?.state !== "listed" || whyUnaddressable(subject.address)) return null;
  const constraint = shown === subject.latest ? constraintFor(shown.version) : shown.version;
  const { host } = new URL(registryUrl);
  // Under any other name than the default registry's, tofu refuses a provider that has no key.
  const needsDefault = shown.trust === "unsigned";
  return (
    <section class="usage">
      <h2>Use this {subject.address.kind}</h2>
      <Snippet
        label="the configuration"
        code={code(needsDefault ? subject.name : `${host}/${subject.name}`, constraint)}
      />
      <p class="hint">
        Then run <code>tofu init</code>.{" "}
        {(needsDefault || !registryUrl.startsWith("https:")) && (
          <>
            {needsDefault ? "To use this registry in place of its default one" : "Without HTTPS"}, tofu first needs{" "}
            <a href="/#use">a few lines of configuration</a>.{" "}
          </>
        )}
        {(request.isPrivate || request.isClosed) && (
          <>
            It is private, so tofu needs a token for <code>{needsDefault ? "registry.opentofu.org" : host}</code>.
          </>
        )}
      </p>
    </section>
  );
}

export function RecentVersions({ request: { subject } }: { request: PackageRequest }): JSX.Element | null {
  if (subject.versions.length === 0) return null;
  return (
    <section>
      <h2>Recent versions</h2>
      <ul class="recent">
        {subject.versions.slice(0, RECENT_VERSIONS).map((entry) => (
          <li>
            <a href={packageUrl(subject.name, entry.version)}>{entry.version}</a>
            {entry.discovered && <Time at={entry.discovered} />}
            <TrustBadge verdict={entry} />
          </li>
        ))}
      </ul>
    </section>
  );
}
