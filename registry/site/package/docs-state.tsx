import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { isListed } from "../../catalog/describe-package.ts";
import { WHY_LIMITED } from "../../docs/docs-budget.ts";
import type { FoundDocs } from "../../docs/find-docs.ts";
import type { PagedDocument } from "../../docs/markdown/pages.ts";
import type { StoredText } from "../../docs/model.ts";
import { loadDocument } from "../../docs/prose.tsx";
import { versionLinks } from "../../domain/repository-links.ts";
import { MINUTE } from "../../domain/time.ts";
import { latestOf } from "../../domain/version.ts";
import { type Place, placeUrl } from "../../web/links.ts";
import { Empty, lines, Notice, Time } from "../../web/parts.tsx";
import { docsSource, type PackageRequest, SourceLink } from "./frame.tsx";
import { UpstreamLink } from "./mirrored.tsx";

export async function documentOf(
  request: PackageRequest,
  text: StoredText | undefined,
): Promise<PagedDocument | undefined> {
  const { allDocs, name, shown, docs } = request;
  if (!docs?.manifest || !shown || !text) return undefined;
  const { version, directory } = shown;
  const scope = { address: name, version, directory, source: docsSource(request), manifest: docs.manifest };
  return loadDocument(allDocs.blobs, scope, text);
}

function whyMissing(docs: FoundDocs, { isUploaded, mirrored }: PackageRequest): [title: string, text: Child] {
  const uploaded = (
    <>
      It was uploaded without them. Its publisher can add them by running <code>publish provider</code> again.
    </>
  );
  const tryAgain = (retryAt: number | undefined): Child => (
    <>
      {/* Rounded up, since only the minute is shown. */}
      Open this page again after <Time at={retryAt && Math.ceil(retryAt / MINUTE) * MINUTE} exact />.
    </>
  );
  switch (docs.state) {
    case "stored":
      if (mirrored) return ["This version has no docs here", "What could be read of it has no docs pages."];
      return [
        "This version has no docs",
        isUploaded ? (
          uploaded
        ) : (
          <>
            Its source has no Markdown in <code>docs/</code> or <code>website/docs/</code>.
          </>
        ),
      ];
    case "none":
      return ["This version has no docs here", docs.reason];
    case "uploaded":
      return ["This version has no docs", uploaded];
    case "waiting":
      return docs.outage
        ? ["The docs may be out of reach", `They are being tried, but the last fetch failed. ${docs.outage}`]
        : ["The docs are on their way", "They are fetched in the background. The version installs meanwhile."];
    case "absent":
      return [
        "The docs have not been fetched",
        <>
          Fetching is turned off in this registry. Its operator can run <code>crawl --docs</code>, or set{" "}
          <code>--docs-budget</code>.
        </>,
      ];
    case "limited":
      return ["The docs cannot be fetched now", [WHY_LIMITED[docs.limit], " ", tryAgain(docs.retryAt)]];
    case "failed":
      return ["The docs could not be fetched", [docs.problem, " ", tryAgain(docs.retryAt)]];
  }
}

/** Why a version shows no docs, and where else to read. `place` is the page to read of another version. */
export async function missingDocs(request: PackageRequest, docs: FoundDocs, place: Place): Promise<JSX.Element> {
  const { allDocs, name, source, shapes, versions, shown } = request;
  const ref = shown?.commit ?? shown?.tag;
  const folder = ref && shown?.directory && versionLinks(source, shapes, ref)?.folder(shown.directory);
  const stored = new Set(await allDocs.storedVersions());
  const other = latestOf(versions.filter((entry) => entry !== shown && isListed(entry) && stored.has(entry.version)));
  const [title, text] = whyMissing(docs, request);
  return (
    <Empty title={title}>
      <p>{text}</p>
      <p class="actions">
        {other && <a href={placeUrl(name, other.version, place)}>Read the docs of {other.version}</a>}
        {source && <SourceLink url={folder || source}>Read them in the repository</SourceLink>}
        <UpstreamLink {...request} />
      </p>
    </Empty>
  );
}

export function LeftOut({ docs }: PackageRequest): JSX.Element | null {
  return docs?.manifest?.notes.length ? <Notice tone="info">{lines(docs.manifest.notes)}</Notice> : null;
}
