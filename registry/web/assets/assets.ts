import { RegistryError } from "../../domain/errors.ts";
import { adminStyles } from "./admin-styles.ts";
import { baseStyles } from "./base-styles.ts";
import { compareStyles } from "./compare-styles.ts";
import { controlStyles } from "./control-styles.ts";
import { moduleScript } from "./module-script.ts";
import { moduleStyles } from "./module-styles.ts";
import { packageStyles } from "./package-styles.ts";
import { pageStyles } from "./page-styles.ts";
import { proseStyles } from "./prose-styles.ts";
import { script } from "./script.ts";
import { searchScript } from "./search-script.ts";

const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" stroke="#16202c" stroke-width="1.5" stroke-linejoin="round">
<path fill="#fff3b8" d="M16 2.5 28.5 9 16 15.5 3.5 9z"/><path fill="#ffd83d" d="M3.5 9 16 15.5v14L3.5 23z"/>
<path fill="#f0b400" d="M28.5 9 16 15.5v14L28.5 23z"/><path fill="none" stroke-linecap="round" d="m19.5 20.5 2 1.5 3.8-5.8"/></svg>`;

/** A change of content changes the URL, so that browsers may keep a file for good. */
function asset(contentType: string, body: string): { contentType: string; body: string; version: string } {
  let hash = 0;
  for (let at = 0; at < body.length; at++) hash = (Math.imul(hash, 31) + body.charCodeAt(at)) >>> 0;
  return { contentType, body, version: hash.toString(36) };
}

const ASSETS = {
  "site.css": asset(
    "text/css; charset=utf-8",
    baseStyles + controlStyles + pageStyles + packageStyles + moduleStyles + compareStyles + proseStyles + adminStyles,
  ),
  "site.js": asset("text/javascript; charset=utf-8", script + searchScript + moduleScript),
  "logo.svg": asset("image/svg+xml", LOGO),
};

export function assetUrl(name: keyof typeof ASSETS): string {
  return `/assets/${name}?v=${ASSETS[name].version}`;
}

export function assetResponse(name: string, version: string | undefined): Response {
  if (!Object.hasOwn(ASSETS, name)) throw new RegistryError("not-found", "There is no such file. Load the page again.");
  const found = ASSETS[name as keyof typeof ASSETS];
  return new Response(found.body, {
    headers: {
      "content-type": found.contentType,
      "cache-control": version === found.version ? "public, max-age=31536000, immutable" : "no-cache",
      "x-content-type-options": "nosniff",
    },
  });
}
