import type { JSX } from "hono/jsx/jsx-runtime";
import { hasAuthorKey } from "../domain/package-summary.ts";
import { DeprecatedBadge } from "../status/trust-badge.tsx";
import { Icon } from "../web/icons.tsx";
import { packageUrl } from "../web/links.ts";
import { PART_LABELS } from "../web/part-labels.ts";
import { counted, Stars, Time } from "../web/parts.tsx";
import { categoryOf, partUrl } from "./parts.ts";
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

/** Green only once the registry has verified the signature itself. Until then, clients do. */
function SignatureBadge({ hit }: { hit: SearchHit }): JSX.Element {
  if (!hasAuthorKey(hit)) return <span class="badge">No author's key</span>;
  const [tone, label] =
    hit.trust === "signed" ? (["passed", "Signed by its author"] as const) : (["info", "Has an author's key"] as const);
  return (
    <span class={`badge ${tone}`}>
      <Icon name={tone} />
      {label}
    </span>
  );
}

export function PackageList({ hits }: { hits: SearchHit[] }): JSX.Element {
  return (
    <ul class="packages">
      {hits.map((hit) => (
        <li>
          <div class="title">
            <PackageLink address={hit.address} />
            <KindBadges kind={hit.kind} isPrivate={hit.private} />
            {hit.upstream && <span class="badge">mirrored</span>}
            {hit.kind === "provider" && hit.version && <SignatureBadge hit={hit} />}
            {hit.deprecated && <DeprecatedBadge />}
          </div>
          {hit.description && <p>{hit.description}</p>}
          {hit.deprecated && <p class="hint">{hit.deprecated}</p>}
          {hit.parts && hit.parts.length > 0 && (
            <p class="meta">
              {hit.parts.map((part) => (
                <a href={partUrl(hit, part)}>
                  {part.name} <span class="muted">{PART_LABELS[categoryOf(part)]}</span>
                </a>
              ))}
            </p>
          )}
          {hit.missing && <p class="hint">Does not match: {hit.missing.join(", ")}</p>}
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
