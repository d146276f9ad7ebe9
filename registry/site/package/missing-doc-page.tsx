import type { JSX } from "hono/jsx/jsx-runtime";
import { type DocPlace, docUrl, titleOf } from "../../docs/doc-files.ts";
import { pageAt } from "../../docs/markdown/resolve-links.ts";
import { DOC_CATEGORIES, type DocsManifest } from "../../docs/model.ts";
import { placeUrl } from "../../web/links.ts";
import { shortened } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";
import { findElsewhere, MissingPlace } from "./missing-place.tsx";

/** For a page that a provider's version lacks. `place` is undefined for a path that no docs could have. */
export async function missingDocPage(
  request: PackageRequest,
  version: string,
  manifest: DocsManifest,
  place: DocPlace | undefined,
): Promise<JSX.Element> {
  const { name, address, latest } = request;
  const other = place && (await findElsewhere(request, (docs) => pageAt(docs, name, place)));
  const title = place && (other?.found.title ?? titleOf(place, address.name));
  const words = place?.slug.replace(/[_-]/g, " ");
  return (
    <MissingPlace
      noun={place ? DOC_CATEGORIES[place.category].toLowerCase().replace(/s$/, "") : "page"}
      version={version}
      latest={latest?.version}
      other={other && { version: other.version, url: docUrl(name, other.version, other.found) }}
      mayBeLeftOut={manifest.notes.length > 0}
      actions={[
        words && <a href={placeUrl(name, version, { path: "docs", query: { q: words } })}>Search this version</a>,
        <a href={placeUrl(name, version, { path: "docs" })}>Overview of {version}</a>,
      ]}
    >
      The docs of this version have no page {title ? ["for ", <code>{shortened(title)}</code>] : "at this address"}.
    </MissingPlace>
  );
}
