import { html } from "hono/html";
import { type DescribedVersion, isListed } from "../../catalog/describe-package.ts";
import { printable } from "../../domain/printable.ts";
import { isoTime } from "../../domain/time.ts";
import { statementOf } from "../../status/trust-badge.tsx";
import { compareUrl, packageUrl } from "../../web/links.ts";
import type { PackageRequest } from "./frame.tsx";

/** Stated in docs/using/website.md. */
const RELEASES_IN_FEED = 50;

/** Atom needs a date for every entry. A fixed one keeps a reader from showing an imported version as new. */
const timeOf = ({ discovered }: DescribedVersion): number => Date.parse(discovered ?? "") || 0;

/** XML cannot hold controls or the two last code points of a plane, even as references. */
const asXmlText = (text: string): string => printable(text).replace(/[\ufffe\uffff]/g, "\ufffd");

/** The versions that install, the one that was listed last first. */
export function releasesFeed({ name, address, versions, registryUrl }: PackageRequest): Response {
  const listed = versions.filter(isListed);
  const releases = listed
    .map((entry, at) => ({ entry, previous: listed[at + 1], time: timeOf(entry) }))
    .sort((a, b) => b.time - a.time)
    .slice(0, RELEASES_IN_FEED);
  const entries = releases.map(({ entry, previous, time }) => {
    const url = registryUrl + packageUrl(name, entry.version);
    const changes = previous && registryUrl + compareUrl(name, previous.version, entry.version);
    const content = html`<p>${statementOf(entry)}</p>${[
      entry.deprecated && html`<p>Deprecated: ${asXmlText(entry.deprecated)}</p>`,
      time === 0 && html`<p>Its date is unknown.</p>`,
      changes && html`<p><a href="${changes}">Changes since ${previous.version}</a></p>`,
    ].filter(Boolean)}`;
    return html`<entry>
<id>${url}</id>
<title>${name} ${entry.version}</title>
<link rel="alternate" type="text/html" href="${url}"/>
<updated>${isoTime(time)}</updated>
<content type="html">${content.toString()}</content>
</entry>
`;
  });
  const feed = html`<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>${registryUrl + packageUrl(name)}</id>
<title>Releases of ${name}</title>
<link rel="self" href="${registryUrl + packageUrl(name, "releases.atom")}"/>
<link rel="alternate" type="text/html" href="${registryUrl + packageUrl(name)}"/>
<author><name>${address.namespace}</name></author>
<updated>${isoTime(releases[0]?.time ?? 0)}</updated>
${entries}</feed>
`;
  return new Response(feed.toString(), {
    headers: {
      "content-type": "application/atom+xml; charset=utf-8",
      "cache-control": "private, no-cache",
      "x-content-type-options": "nosniff",
    },
  });
}
