import { tryDecode } from "hono/utils/url";

const LONGEST_SOURCE = 2000;
const LONGEST_LABEL = 80;
const BADGE = /badge|shields\.io|\/button|-btn\.|(travis-ci|circleci|codecov)\.\w+\//i;
/** Its address holds its words, in which `--` is a dash and `_` a space. The colour comes last. */
const STATIC_BADGE = /shields\.io\/badge\/([^?#]*)-[^-?#]*(?:[?#]|$)/;

const decoded = (text: string): string => tryDecode(text, decodeURIComponent);

function badgeText(source: string): string | undefined {
  const words = STATIC_BADGE.exec(source)?.[1]?.split(/(?<!-)-(?!-)/);
  const text = words?.filter(Boolean).join(": ");
  return text && decoded(text.replaceAll("--", "-").replace(/__?/g, (found) => (found === "_" ? " " : "_"))).trim();
}

function fileNameIn(source: string): string | undefined {
  return /^data:/i.test(source) ? undefined : decoded(source.split(/[?#]/)[0]?.split("/").at(-1) ?? "");
}

/**
 * What stands in for an image, since pages load nothing from other hosts. `link` is where a click on it leads.
 * Undefined for the second of a pair for light and dark pages.
 */
export function describePicture(
  address: string,
  alt: string,
  link?: string,
): { label: string; isBadge: boolean } | undefined {
  if (address.endsWith("#gh-dark-mode-only")) return undefined;
  const source = address.slice(0, LONGEST_SOURCE);
  const [words, host] = [badgeText(source), /^https?:\/\/(?:www\.)?([^/?#]+)/.exec(link ?? "")?.[1]];
  // "License: MIT" says more than "License".
  const isFuller = words?.toLowerCase().includes(alt.toLowerCase());
  const label = (!isFuller && alt) || (words || host || fileNameIn(source) || "Image").slice(0, LONGEST_LABEL);
  return { label, isBadge: BADGE.test(source) };
}
