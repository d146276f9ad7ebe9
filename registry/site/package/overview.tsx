import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { whyUnaddressable } from "../../domain/address.ts";
import { distinctVersions, isPrerelease } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import { crawlSteps } from "../../status/remedies.ts";
import type { PackageStatus } from "../../status/status-schema.ts";
import { DeprecatedBadge, TrustBadge, TrustStatement } from "../../status/trust-badge.tsx";
import { type Place, packageUrl, placeUrl } from "../../web/links.ts";
import { counted, Facts, formatNumber, lines, Notice, Snippet, Time } from "../../web/parts.tsx";
import { ConditionNotice } from "../problems.tsx";
import { missingDocs } from "./docs-state.tsx";
import { type FrameOptions, type PackageRequest, packagePage } from "./frame.tsx";
import { MirrorSetUp, sourceAddress } from "./mirrored.tsx";
import { ProvenanceFacts } from "./provenance.tsx";
import { AccountHint, sourceFacts } from "./source-facts.tsx";
import { VersionTable } from "./versions-page.tsx";

const RECENT_VERSIONS = 5;
const VERSIONS_WITHOUT_DOCS = 10;

/** The configuration that uses a package, given its source address and a version constraint. */
export type Code = (source: string, version: string) => string;

interface Overview extends Omit<FrameOptions, "tab"> {
  code?: Code;
  usageHint?: string;
  facts: Record<string, Child>;
  /** A form that searches the docs. */
  search?: Child;
  /** Links that count what the docs hold. Their titles are in the plural. */
  contents: { href: string; title: string; count: number }[];
  /** Without it, the newest versions are listed instead. */
  body: Child;
}

/** What a reader should know before using this version: how far it is trusted, and what clients will warn about. */
export function VersionNotices(request: PackageRequest & { status?: PackageStatus }): JSX.Element {
  const { name, address, latest, shown, status } = request;
  const warnings = request.warnings.filter((text) => !text.endsWith(`deprecated. ${shown?.deprecated}`));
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
      {status && <ConditionNotice status={status} steps={crawlSteps(status, request.partition.ports.isPrivate)} />}
      {!latest && (
        <Notice tone="warning">
          No version can be installed yet. <a href={packageUrl(name, "status")}>The status tab</a> says why.
        </Notice>
      )}
      {shown?.deprecated && (
        <Notice tone="warning">
          <strong>This version is deprecated.</strong> {shown.deprecated}
        </Notice>
      )}
      {shown && <TrustStatement verdict={shown} namespace={address.namespace} address={name} />}
      {warnings.length > 0 && (
        <Notice tone="warning">
          <strong>Clients are warned:</strong>
          {lines(warnings)}
        </Notice>
      )}
    </>
  );
}

/** Allows later releases that promise to be compatible. A pre-release is only ever chosen by its exact number. */
function constraintFor(version: string): string {
  const [major, minor] = version.split(".");
  if (isPrerelease(version) || version.includes("+")) return version;
  return major === "0" ? `~> ${version}` : `~> ${major}.${minor}`;
}

interface UsageProps extends PackageRequest {
  code: Code;
  /** What is used, if that is not the whole package. */
  noun?: string;
  hint?: string;
  isFolded?: boolean;
}

export function Usage({ code, noun, hint, isFolded, ...request }: UsageProps): JSX.Element | null {
  const { name, address, latest, shown, registryUrl } = request;
  if (shown?.state !== "listed" || whyUnaddressable(address)) return null;
  const constraint = shown === latest ? constraintFor(shown.version) : shown.version;
  const source = sourceAddress(request);
  const needsDefault = shown.trust === "unsigned";
  const host = needsDefault ? "registry.opentofu.org" : source.split("/")[0];
  return (
    <details class="usage" open={!isFolded}>
      <summary>Use this {noun ?? address.kind}</summary>
      <Snippet label="the configuration" code={code(source, constraint)} />
      <p class="hint">
        {hint} Then run <code>tofu init</code>.{" "}
        {(needsDefault || (source !== name && !registryUrl.startsWith("https:"))) && (
          <>
            {needsDefault ? "To use this registry in place of its default one" : "Without HTTPS"}, tofu first needs{" "}
            <a href="/#use">a few lines of configuration</a>.{" "}
          </>
        )}
        {(request.partition.ports.isPrivate || request.isClosed || request.mirrored?.needsPermission) && (
          <>
            It is private, so tofu needs a token for <code>{host}</code>.
          </>
        )}
      </p>
      <MirrorSetUp {...request} />
    </details>
  );
}

function RecentVersions({ name, versions, place }: PackageRequest & { place: Place }): JSX.Element {
  return (
    <section>
      <h2>Recent versions</h2>
      <ul class="recent">
        {versions.slice(0, RECENT_VERSIONS).map((entry) => (
          <li>
            <a href={placeUrl(name, entry.version, place)}>{entry.version}</a>
            {entry.discovered && <Time at={entry.discovered} />}
            {entry.deprecated ? <DeprecatedBadge /> : <TrustBadge verdict={entry} />}
          </li>
        ))}
      </ul>
    </section>
  );
}

async function provenanceOf({ partition, address, shown, mirrored }: PackageRequest): Promise<Child> {
  const { index } = partition.catalog();
  if (!shown || mirrored) return undefined;
  const entry =
    address.kind === "provider"
      ? (await index.release(address, shown.version))?.record
      : distinctVersions((await index.module(address))?.versions ?? []).get(shown.version);
  if (!entry?.provenance && entry?.approval?.state !== "approved") return undefined;
  return (
    <section>
      <h2>Provenance</h2>
      <ProvenanceFacts {...entry} />
    </section>
  );
}

/** The side column, which a phone shows after the content. With `place`, it links to that in recent versions. */
export async function aboutVersion(
  request: PackageRequest,
  facts: Record<string, Child>,
  place?: Place,
): Promise<JSX.Element> {
  const { shown } = request;
  return (
    <aside class="about" aria-label="About this version">
      {shown && (
        <Facts
          facts={{ Listed: shown.discovered && <Time at={shown.discovered} />, ...sourceFacts(request), ...facts }}
        />
      )}
      <AccountHint {...request} />
      {await provenanceOf(request)}
      {place && <RecentVersions {...request} place={place} />}
    </aside>
  );
}

/** The first tab, of a provider, or of a module without docs. */
export async function overviewPage(request: PackageRequest, overview: Overview): Promise<Page> {
  const { code, usageHint, facts, search, contents, body, ...frame } = overview;
  const { name, address, versions, docs } = request;
  const status = request.latest ? undefined : await request.readStatus();
  const docsPlace = frame.place ?? { path: address.kind === "provider" ? "docs" : "" };
  const before = (
    <>
      <div class="notices">
        <VersionNotices {...request} status={status} />
      </div>
      {code && <Usage {...request} code={code} hint={usageHint} />}
    </>
  );
  const after = await aboutVersion(request, facts, body ? { path: "" } : undefined);
  return packagePage(
    request,
    { ...frame, tab: "Overview", columns: "overview", before, after },
    <>
      {search}
      {contents.length > 0 && (
        <nav class="contents" aria-label="Contents">
          {contents.map(({ href, title, count }) => (
            <a href={href}>
              <strong>{formatNumber(count)}</strong> {count === 1 ? title.slice(0, -1) : title}
            </a>
          ))}
        </nav>
      )}
      {body || <VersionTable {...request} versions={versions.slice(0, VERSIONS_WITHOUT_DOCS)} brief />}
      {!body && versions.length > VERSIONS_WITHOUT_DOCS && (
        <p class="small">
          <a href={packageUrl(name, "versions")}>All {counted(versions.length, "version")}</a>
        </p>
      )}
      {docs && !docs.manifest && (await missingDocs(request, docs, docsPlace))}
    </>,
  );
}
