import type { JSX } from "hono/jsx/jsx-runtime";
import { type DocPlace, docUrl, titleOf } from "../../docs/doc-files.ts";
import { pageAt } from "../../docs/markdown/resolve-links.ts";
import { DOC_CATEGORIES, type DocsManifest } from "../../docs/model.ts";
import { clipped } from "../../domain/errors.ts";
import { compareVersions } from "../../domain/version.ts";
import { placeUrl } from "../../web/links.ts";
import { Empty } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

/** Says that a version lacks a page, and whether the latest version has it. */
export async function missingDocPage(
  { name, address, latest, allDocs }: PackageRequest,
  version: string,
  manifest: DocsManifest,
  place: DocPlace | undefined,
): Promise<JSX.Element> {
  const isLatestStored =
    latest && latest.version !== version && (await allDocs.storedVersions()).includes(latest.version);
  const newest = place && isLatestStored ? (await allDocs.find(latest.version)).manifest : undefined;
  const later = place && newest && pageAt(newest, name, place);
  const title = place && clipped(later?.title ?? titleOf(place, address.name), 200);
  const noun = place ? DOC_CATEGORIES[place.category].toLowerCase().replace(/s$/, "") : "page";
  // A page that was left out did exist.
  const isSure = manifest.notes.length === 0;
  const came = later && latest && isSure && compareVersions(version, latest.version) < 0;
  const words = place?.slug.replace(/[_-]/g, " ");
  return (
    <Empty title={came ? `This ${noun} did not exist in version ${version}` : `No such ${noun} in version ${version}`}>
      <p>
        The docs of this version have no page{" "}
        {title ? (
          <>
            for <code>{title}</code>
          </>
        ) : (
          "at this address"
        )}
        .
      </p>
      <p class="actions" data-keeps-anchor>
        {later && latest && <a href={docUrl(name, latest.version, later)}>Read it in {latest.version}</a>}
        {words && <a href={placeUrl(name, version, { path: "docs", query: { q: words } })}>Search this version</a>}
        <a href={placeUrl(name, version, { path: "docs" })}>Overview of this version</a>
      </p>
    </Empty>
  );
}
