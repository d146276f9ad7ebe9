import { placeOfFile } from "../docs/doc-files.ts";
import type { DocCategory, DocPage, DocsManifest } from "../docs/model.ts";
import { changeIn, type Differences } from "./comparison.ts";
import { leftOutOf } from "./left-out.ts";

/** The docs' categories that describe what a configuration can use, and what a change calls each. */
export const PROVIDER_NOUNS = [
  ["resources", "resource"],
  ["data-sources", "data-source"],
  ["ephemeral-resources", "ephemeral-resource"],
  ["list-resources", "list-resource"],
  ["actions", "action"],
  ["functions", "function"],
] as const;

const isCompared = (category: DocCategory | undefined): boolean => PROVIDER_NOUNS.some(([one]) => one === category);

interface ProviderVersion {
  pages: DocPage[];
  notes: string[];
  /** Whether it has that page, or may have it in a file that was not read. */
  mayHave(page: DocPage): boolean;
}

function readProviderVersion(manifest: DocsManifest): ProviderVersion {
  const pages = manifest.pages.filter(({ category }) => isCompared(category));
  const { paths, hasMore, notes } = leftOutOf(manifest, (path) => isCompared(placeOfFile(path, false)?.category));
  const unread = paths.flatMap((path) => placeOfFile(path, false) ?? []);
  // A file may gain or lose the provider's prefix, and a title may be corrected.
  const names = new Set([
    ...[...pages, ...unread].map(({ category, slug }) => `${category}/${slug}`),
    ...pages.map(({ category, title }) => `${category}/${title}`),
  ]);
  return {
    pages,
    notes: pages.length > 0 ? notes : ["Its docs describe no resource, data source or function.", ...notes],
    mayHave: ({ category, slug, title }) =>
      hasMore || pages.length === 0 || names.has(`${category}/${slug}`) || names.has(`${category}/${title}`),
  };
}

/** What one version of a provider documents and the other does not. */
export function providerDifferences(from: DocsManifest, to: DocsManifest): Differences {
  const [before, after] = [readProviderVersion(from), readProviderVersion(to)];
  const changes = PROVIDER_NOUNS.flatMap(([category, noun]) => {
    const onlyIn = (one: ProviderVersion, other: ProviderVersion): string[] => [
      ...new Set(one.pages.flatMap((page) => (page.category === category && !other.mayHave(page) ? page.title : []))),
    ];
    return [
      ...onlyIn(before, after).map((name) => changeIn("", { kind: `${noun}-removed`, name, effect: "breaking" })),
      ...onlyIn(after, before).map((name) => changeIn("", { kind: `${noun}-added`, name, effect: "safe" })),
    ];
  });
  return { changes, notes: { from: before.notes, to: after.notes } };
}
