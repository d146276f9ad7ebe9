import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ReadVersion } from "../../compare/compare-versions.ts";
import { CHANGE_KINDS, type Change, type ChangeKind, effectOf, valuesOf } from "../../compare/comparison.ts";
import { PROVIDER_NOUNS } from "../../compare/provider-changes.ts";
import { docUrl } from "../../docs/doc-files.ts";
import { clipped } from "../../domain/errors.ts";
import { highlightHcl } from "../../web/highlight.ts";
import { placeUrl } from "../../web/links.ts";
import { SHOWN_LENGTH } from "../../web/page-size.ts";
import type { PackageRequest } from "./frame.tsx";

const TONES = { breaking: "failed", review: "warning", safe: "" } as const;
const INLINE_LENGTH = 60;
const NAME_LENGTH = 300;
const DETAILS_IN_VIEW = 5;

export interface Sides {
  from: ReadVersion;
  to: ReadVersion;
}

/** The page that describes what changed, in the version that has it. */
function urlOf({ name, address }: PackageRequest, sides: Sides, change: Change): string | undefined {
  const isRemoved = change.kind.endsWith("-removed");
  const { version, manifest } = isRemoved ? sides.from : sides.to;
  const path = (isRemoved && change.old_folder) || change.folder;
  if (address.kind === "provider") {
    const [category] = PROVIDER_NOUNS.find(([, noun]) => change.kind.startsWith(noun)) ?? [];
    const page = manifest.pages.find((one) => one.category === category && one.title === change.name);
    return page && docUrl(name, version, page);
  }
  const [noun] = change.kind.split("-");
  if (noun !== "input" && noun !== "output") return placeUrl(name, version, { path });
  const tab = placeUrl(name, version, { path, query: { tab: `${noun}s` } });
  return `${tab}#${noun}-${encodeURIComponent(change.name)}`;
}

const isLong = (value = ""): boolean => value.length > INLINE_LENGTH || value.includes("\n");

function Values({ change, sides }: { change: Change; sides: Sides }): JSX.Element | null {
  const { kind, before, after } = change;
  if (!isLong(before) && !isLong(after)) {
    const shown = (value?: string): JSX.Element => (value === undefined ? <i>none</i> : <code>{value}</code>);
    return valuesOf(change) ? (
      <p>
        From {shown(before)} to {shown(after)}
      </p>
    ) : null;
  }
  if (!valuesOf(change) && kind !== "input-type-changed") return null;
  const side = ({ version }: ReadVersion, value?: string): JSX.Element => (
    <div>
      <dt>{version}</dt>
      <dd>{value === undefined ? <i>none</i> : <pre>{raw(highlightHcl(clipped(value, SHOWN_LENGTH)))}</pre>}</dd>
    </div>
  );
  return (
    <details>
      <summary>Before and after</summary>
      <dl>
        {side(sides.from, before)}
        {side(sides.to, after)}
      </dl>
    </details>
  );
}

export function changeItem(request: PackageRequest, sides: Sides, change: Change): JSX.Element {
  const url = change.name.length <= NAME_LENGTH ? urlOf(request, sides, change) : undefined;
  const name = <code>{clipped(change.name, NAME_LENGTH)}</code>;
  const details = change.details.map((detail) => <p>{detail}</p>);
  return (
    <li>
      <span class={`badge ${TONES[effectOf(change)]}`}>{CHANGE_KINDS[change.kind as ChangeKind]}</span>{" "}
      {url ? <a href={url}>{name}</a> : name}
      {details.slice(0, DETAILS_IN_VIEW)}
      {details.length > DETAILS_IN_VIEW && (
        <details>
          <summary>{details.length - DETAILS_IN_VIEW} more</summary>
          {details.slice(DETAILS_IN_VIEW)}
        </details>
      )}
      <Values change={change} sides={sides} />
    </li>
  );
}
