import type { JSX } from "hono/jsx/jsx-runtime";
import { isListed } from "../../catalog/describe-package.ts";
import { compareVersions } from "../../domain/version.ts";
import { compareUrl, type Place, placeUrl } from "../../web/links.ts";
import type { Query } from "../../web/pager.tsx";
import { Notice } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";

/** Stated in docs/using/website.md. "All versions" leads to the rest. */
const VERSIONS_IN_MENU = 1000;
const FILTER_FROM = 10;

type AtPlace = PackageRequest & { place: Place };

/** The list of versions, with links that lead back to this place. */
function versionsUrl(name: string, { path, query }: Place): string {
  return placeUrl(name, "", { path: "versions", query: { ...(path && { at: path }), ...query } });
}

/** The place that `versionsUrl` put in a query. */
export function placeIn({ at = "", page: _, ...query }: Query): Place {
  const segments = at.split("/").filter((segment) => /[^.]/.test(segment));
  return { path: segments.join("/"), query };
}

export function VersionMenu({ name, versions, latest, shown, place }: AtPlace): JSX.Element {
  const listed = versions.filter(isListed);
  return (
    <details class="menu">
      <summary id="version-menu">
        <span class="visually-hidden">Version </span>
        {shown?.version}
        {shown === latest && <span class="badge latest">latest</span>}
      </summary>
      <div class="suggestions">
        {listed.length >= FILTER_FROM && (
          <input type="search" placeholder="Filter" aria-label="Filter the versions" data-filter hidden />
        )}
        <a href={versionsUrl(name, place)} rel="nofollow">
          <span class="muted">All versions</span>
        </a>
        <ul data-keeps-anchor>
          {listed.slice(0, VERSIONS_IN_MENU).map((entry) => (
            <li>
              <a
                href={placeUrl(name, entry.version, place)}
                rel="nofollow"
                aria-current={entry === shown ? "true" : undefined}
              >
                <span>{entry.version}</span>
                {entry === latest && <span class="badge latest">latest</span>}
              </a>
            </li>
          ))}
        </ul>
      </div>
    </details>
  );
}

export function NotLatest({ name, latest, shown, place }: AtPlace): JSX.Element | null {
  if (!latest || !shown || shown === latest) return null;
  const isOld = compareVersions(shown.version, latest.version) < 0;
  return (
    <Notice tone={isOld ? "warning" : "info"}>
      <strong>{isOld ? `${shown.version} is an old version.` : `${shown.version} is not the latest version.`}</strong>{" "}
      <span data-keeps-anchor>
        The latest version is <a href={placeUrl(name, latest.version, place)}>{latest.version}</a>.
      </span>{" "}
      {isOld && isListed(shown) && <a href={compareUrl(name, shown.version, latest.version)}>See what has changed</a>}
    </Notice>
  );
}
