import { uniq } from "es-toolkit";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { isListed } from "../../catalog/describe-package.ts";
import { chosenVersion, compareDocs, type UnreadDocs, whyUnread } from "../../compare/compare-versions.ts";
import { type Comparison, effectOf, folderHeading } from "../../compare/comparison.ts";
import { EFFECT_HEADINGS, verdictOf } from "../../compare/verdict.ts";
import { docUrl } from "../../docs/doc-files.ts";
import type { FoundDocs } from "../../docs/find-docs.ts";
import { docsForPage } from "../../docs/package-docs.ts";
import { RegistryError } from "../../domain/errors.ts";
import { groupBy } from "../../domain/lists.ts";
import { pageOf } from "../../domain/repository-links.ts";
import { compareVersions, latestOf } from "../../domain/version.ts";
import type { Page } from "../../http/route.ts";
import { Button, Choice } from "../../web/forms.tsx";
import { packageUrl } from "../../web/links.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { paginate } from "../../web/pager.tsx";
import { Empty, FirstOf, formatNumber, lines, Notice, shortened } from "../../web/parts.tsx";
import { changeItem, type Sides } from "./compare-changes.tsx";
import { type FrameOptions, type PackageRequest, packagePage, SourceLink } from "./frame.tsx";

/** Stated in docs/using/upgrading.md. */
const CHANGES_PER_PAGE = 200;
const VERSIONS_OFFERED = 2000;
const GUIDES_LINKED = 5;

type Chosen = Partial<Record<"from" | "to", string>>;

function framed(request: PackageRequest, chosen: Chosen, options: Partial<FrameOptions>, content: Child): Page {
  const listed = request.versions.filter(isListed).map(({ version }) => version);
  const offered = (value?: string): string[] => uniq([...listed.slice(0, VERSIONS_OFFERED), ...(value ? [value] : [])]);
  return packagePage(
    request,
    { tab: "Compare", isWaiting: false, ...options },
    <>
      {listed.length > 1 && (
        <form class="compare-form" action={packageUrl(request.name, "compare")}>
          <Choice name="from" label="From" options={offered(chosen.from)} value={chosen.from} />
          <Choice name="to" label="To" options={offered(chosen.to)} value={chosen.to} />
          <Button label="Compare" />
        </form>
      )}
      {content}
    </>,
  );
}

function otherPages({ name }: PackageRequest): JSX.Element {
  return (
    <p class="actions">
      <a href={packageUrl(name, "versions")}>All versions</a>
      <a href={packageUrl(name, "status")}>Why a tag is not listed</a>
    </p>
  );
}

/** A provider's guides to the major versions that the upgrade passes, and the code host's own comparison. */
function furtherReading({ name, source, shapes, isUploaded }: PackageRequest, { from, to }: Sides): JSX.Element {
  const [first = 0, last = 0] = [from, to].map(({ version }) => Number.parseInt(version, 10));
  const guides = to.manifest.pages.filter(({ category, slug }) => {
    const major = Number(/\d+/.exec(slug)?.[0]);
    return category === "guides" && /upgrad|migrat/i.test(slug) && major > first && major <= last;
  });
  const [older, newer] = compareVersions(from.version, to.version) < 0 ? [from, to] : [to, from];
  // An upload need not have a tag in the repository that it names.
  const code =
    !isUploaded && older.version !== newer.version && shapes?.comparison(older.manifest.ref, newer.manifest.ref);
  return (
    <p class="actions">
      {guides.slice(0, GUIDES_LINKED).map((guide) => (
        <a href={docUrl(name, to.version, guide)}>{guide.title}</a>
      ))}
      {code && <SourceLink url={pageOf(source, code)}>Compare the code in the repository</SourceLink>}
    </p>
  );
}

function result(request: PackageRequest, sides: Sides, comparison: Comparison): JSX.Element {
  const { tone, headline, sentences } = verdictOf(comparison, request.address.kind);
  const { from, to, changes, notes } = comparison;
  const { items, pager } = paginate({ ...request.query, from, to }, changes, CHANGES_PER_PAGE);
  const rendered = fitting(items, PAGE_BYTES.inputs, (change) => changeItem(request, sides, change));
  const shown = items.slice(0, rendered.length).map((change, at) => ({ change, item: rendered[at] }));
  const totals = groupBy(changes, effectOf);
  return (
    <>
      <div class="verdict">
        <Notice tone={tone}>
          <strong>{headline}</strong>
          <p>{sentences.join(" ")}</p>
        </Notice>
      </div>
      {notes.length > 0 && <Notice tone="info">{lines(notes)}</Notice>}
      {furtherReading(request, sides)}
      {[...groupBy(shown, ({ change }) => effectOf(change))].map(([effect, all]) => (
        <section>
          <h2>
            {EFFECT_HEADINGS[effect]} <span class="badge">{formatNumber(totals.get(effect)?.length ?? 0)}</span>
          </h2>
          {[...groupBy(all, ({ change }) => folderHeading(change))].map(([heading, inFolder]) => (
            <>
              {request.address.kind === "module" && <h3 class="changes-in">{heading}</h3>}
              <ul class="changes">{inFolder.map(({ item }) => item)}</ul>
            </>
          ))}
        </section>
      ))}
      <FirstOf shown={shown.length} total={items.length} />
      {pager}
    </>
  );
}

function unread(request: PackageRequest, chosen: Chosen, version: string, docs: UnreadDocs): Page {
  const isWaiting = docs.state === "waiting";
  return framed(
    request,
    chosen,
    { isWaiting },
    <Empty title={isWaiting ? "The comparison is on its way" : "These versions cannot be compared"}>
      <p>
        {isWaiting
          ? `The source of ${version} is being fetched. That usually takes a few seconds.`
          : whyUnread(version, docs).message}
      </p>
      {request.source && (
        <p class="actions">
          <SourceLink url={request.source}>Read the code in the repository</SourceLink>
        </p>
      )}
    </Empty>,
  );
}

/** By default the latest version, and the release before `to`. */
function choose(request: PackageRequest): Chosen {
  const { query, latest, versions } = request;
  const to = query.to ? chosenVersion(request, query.to) : latest?.version;
  if (query.from) return { from: chosenVersion(request, query.from), to };
  const earlier = versions.filter((entry) => isListed(entry) && compareVersions(entry.version, to ?? "") < 0);
  return { from: latestOf(earlier)?.version, to };
}

export async function comparePage(request: PackageRequest): Promise<Page> {
  let chosen: Chosen;
  try {
    chosen = choose(request);
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    const refusal = (
      <Empty title="These versions cannot be compared">
        <p>{shortened(error.message)}</p>
        {otherPages(request)}
      </Empty>
    );
    return framed(request, {}, { status: error.status }, refusal);
  }
  const { from, to } = chosen;
  if (!from || !to) {
    const nothing = (
      <Empty title="Nothing to compare">
        <p>{to ? `No version before ${to} installs.` : "No version installs."}</p>
        {otherPages(request)}
      </Empty>
    );
    return framed(request, chosen, {}, nothing);
  }
  const docsOf = (version: string): Promise<FoundDocs> =>
    docsForPage(request.allDocs, version, request.partition.docsWait);
  const [old, now] = await Promise.all([docsOf(from), docsOf(to)]);
  if (!old.manifest) return unread(request, chosen, from, old);
  if (!now.manifest) return unread(request, chosen, to, now);
  const sides = { from: { version: from, manifest: old.manifest }, to: { version: to, manifest: now.manifest } };
  const comparison = await compareDocs(request, sides.from, sides.to);
  const isWaiting = [old, now].some(({ renewal }) => renewal?.state === "waiting");
  return framed(request, chosen, { title: `${from} to ${to}`, isWaiting }, result(request, sides, comparison));
}
