import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { isListed } from "../../catalog/describe-package.ts";
import type { DocsManifest } from "../../docs/model.ts";
import { compareVersions } from "../../domain/version.ts";
import { Empty } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

/** Stated in docs/using/website.md. Each costs the reading of a manifest. */
const OTHER_VERSIONS_TRIED = 6;

interface Elsewhere<T> {
  version: string;
  found: T;
}

/** Looks in the latest version, and then in the newest of those whose docs are stored. */
export async function findElsewhere<T>(
  { allDocs, versions, latest, shown }: PackageRequest,
  find: (manifest: DocsManifest) => T | undefined,
): Promise<Elsewhere<T> | undefined> {
  const stored = new Set(await allDocs.storedVersions());
  const others = versions.filter((entry) => isListed(entry) && stored.has(entry.version));
  const tried = [...new Set(latest ? [latest, ...others] : others)].filter((entry) => entry !== shown);
  for (const { version } of tried.slice(0, OTHER_VERSIONS_TRIED)) {
    const { manifest } = await allDocs.find(version);
    const found = manifest && find(manifest);
    if (found) return { version, found };
  }
  return undefined;
}

interface MissingProps {
  /** Such as "resource" or "submodule". */
  noun: string;
  version: string;
  latest?: string;
  /** Another version that has it. */
  other?: { version: string; url: string };
  /** Whether it may exist, and only have been left out of the docs. */
  mayBeLeftOut: boolean;
  /** More links. */
  actions: Child;
  children: Child;
}

/** Says that a version lacks a page or a folder, and which version has it. */
export function MissingPlace({
  noun,
  version,
  latest,
  other,
  mayBeLeftOut,
  actions,
  children,
}: MissingProps): JSX.Element {
  const title =
    !other || mayBeLeftOut
      ? `No such ${noun} in the docs of version ${version}`
      : compareVersions(version, other.version) < 0
        ? `This ${noun} did not exist in version ${version}`
        : `This ${noun} does not exist any more in version ${version}`;
  return (
    <Empty title={title}>
      <p>{children}</p>
      <p class="actions" data-keeps-anchor>
        {other && (
          <a href={other.url}>
            Read it in {other.version}
            {other.version === latest && ", the latest version"}
          </a>
        )}
        {actions}
      </p>
    </Empty>
  );
}
