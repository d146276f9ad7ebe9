import type { JSX } from "hono/jsx/jsx-runtime";
import { DeprecatedBadge, TrustBadge } from "../status/trust-badge.tsx";
import { Icon } from "../web/icons.tsx";
import { packageUrl } from "../web/links.ts";
import { counted, Stars, Time } from "../web/parts.tsx";
import type { SearchHit } from "./search-packages.ts";

export function PackageLink({ address, version = "" }: { address: string; version?: string }): JSX.Element {
  const split = address.indexOf("/") + 1;
  return (
    <a class="name" href={packageUrl(address, version)}>
      <span class="owner">{address.slice(0, split)}</span>
      <wbr />
      {address.slice(split)}
    </a>
  );
}

export function KindBadges({ kind, isPrivate }: { kind: SearchHit["kind"]; isPrivate?: boolean }): JSX.Element {
  return (
    <>
      <span class={`badge ${kind}`}>{kind}</span>
      {isPrivate && (
        <span class="badge">
          <Icon name="lock" />
          private
        </span>
      )}
    </>
  );
}

export function PackageList({ hits }: { hits: SearchHit[] }): JSX.Element {
  return (
    <ul class="packages">
      {hits.map((hit) => (
        <li>
          <div class="title">
            {hit.upstream ? <span class="name">{hit.address}</span> : <PackageLink address={hit.address} />}
            <KindBadges kind={hit.kind} isPrivate={hit.private} />
            {hit.upstream && <span class="badge">mirrored</span>}
            {hit.trust === "signed" && <TrustBadge verdict={{ state: "listed", trust: hit.trust }} />}
            {hit.deprecated && <DeprecatedBadge />}
          </div>
          {hit.description && <p>{hit.description}</p>}
          {hit.deprecated && <p class="hint">{hit.deprecated}</p>}
          {hit.resources && hit.resources.length > 0 && (
            <p class="meta">
              {hit.resources.map(({ name, page }) => (
                <a href={packageUrl(hit.address, "latest/docs", page)}>
                  {page.startsWith("data-") && "data."}
                  {name}
                </a>
              ))}
            </p>
          )}
          <p class="meta">
            {hit.version && <span>v{hit.version}</span>}
            <span>
              {hit.version ? counted(hit.versions, hit.upstream ? "stored version" : "version") : "No version installs"}
            </span>
            {hit.lastRelease && (
              <span>
                Updated <Time at={hit.lastRelease.time} />
              </span>
            )}
            <Stars count={hit.stars} />
          </p>
        </li>
      ))}
    </ul>
  );
}
