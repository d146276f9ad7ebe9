import type { JSX } from "hono/jsx/jsx-runtime";
import { type FoundDocs, findDocs } from "../../docs/find-docs.ts";
import type { Document } from "../../docs/markdown/render.ts";
import type { StoredText } from "../../docs/model.ts";
import { loadDocument } from "../../docs/prose.tsx";
import { latestOf } from "../../domain/version.ts";
import { Notice } from "../../web/layout.tsx";
import { packageUrl } from "../../web/links.ts";
import { Empty, Time } from "../../web/parts.tsx";
import { type PackageRequest, SourceLink } from "./frame.tsx";

export const REFRESH_WHILE_WAITING = 4;

/** A version that does not install has no docs: what it says may be why it was withdrawn. */
export async function docsOf({ partition, subject, shown }: PackageRequest): Promise<FoundDocs | undefined> {
  return shown?.state === "listed" ? findDocs(partition, subject.address, shown.version) : undefined;
}

export async function documentOf(
  { partition, subject, shown }: PackageRequest,
  docs: FoundDocs | undefined,
  text: StoredText | undefined,
): Promise<Document | undefined> {
  if (docs?.state !== "stored" || !shown || !text) return undefined;
  const scope = { address: subject.name, version: shown.version, source: subject.source, manifest: docs.manifest };
  return loadDocument(partition.ports.blobs, scope, text);
}

/** Why a version shows no docs, and where else to read. */
export async function MissingDocs({
  request,
  docs,
  within = "",
}: {
  request: PackageRequest;
  docs: FoundDocs;
  within?: string;
}): Promise<JSX.Element> {
  const { name, source, versions } = request.subject;
  const stored = new Set(await request.partition.docs.storedVersions(name));
  const other = latestOf(
    versions.filter((entry) => entry !== request.shown && entry.state === "listed" && stored.has(entry.version)),
  );
  const [title, text] = {
    stored: [
      "This version has no docs",
      <>
        Its source has no Markdown in <code>docs/</code> or <code>website/docs/</code>.
      </>,
    ],
    uploaded: ["This version has no docs", "It was uploaded as a release, without its source."],
    waiting: ["The docs are on their way", <>They are fetched in the background. The version installs meanwhile.</>],
    absent: [
      "The docs have not been fetched",
      <>
        They arrive when the operator runs <code>crawl --docs</code> or <code>serve --poll</code>.
      </>,
    ],
    failed: [
      "The docs could not be fetched",
      docs.state === "failed" && (
        <>
          {docs.problem} The next try is after <Time at={docs.retryAt} exact />.
        </>
      ),
    ],
  }[docs.state];
  return (
    <Empty title={String(title)}>
      <p>{text}</p>
      <p class="actions">
        {other && <a href={packageUrl(name, other.version, within)}>Read the docs of {other.version}</a>}
        {source && <SourceLink url={source}>Read them in the repository</SourceLink>}
      </p>
    </Empty>
  );
}

export function LeftOut({ docs }: { docs: FoundDocs | undefined }): JSX.Element | null {
  if (docs?.state !== "stored" || docs.manifest.notes.length === 0) return null;
  return (
    <Notice tone="info">
      {docs.manifest.notes.map((note) => (
        <div>{note}</div>
      ))}
    </Notice>
  );
}
