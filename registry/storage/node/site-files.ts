import { hash } from "node:crypto";
import { linkSync, lstatSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { DeferredContent, SiteContent } from "../../ports/site.ts";

export type PlainContent = Exclude<SiteContent, DeferredContent>;

export function isPlain(content: SiteContent): content is PlainContent {
  return typeof content === "string" || !("produce" in content);
}

function isLink(content: SiteContent): content is { linkTo: string } {
  return typeof content !== "string" && "linkTo" in content;
}

export function digestOf(content: SiteContent): string {
  const text = isLink(content) ? `link ${content.linkTo}` : isPlain(content) ? content : `made ${content.identity}`;
  return hash("sha256", text, "base64").slice(0, 20);
}

export function exists(location: string): boolean {
  return lstatSync(location, { throwIfNoEntry: false }) !== undefined;
}

/** A cheap look for a file that was deleted or cut short since it was written. */
export function looksIntact(location: string, content: SiteContent): boolean {
  const stats = lstatSync(location, { throwIfNoEntry: false });
  if (!stats || isLink(content)) return stats?.isSymbolicLink() === true;
  return isPlain(content) ? stats.size === Buffer.byteLength(content) : stats.size > 0;
}

export async function hasContent(location: string, content: SiteContent): Promise<boolean> {
  if (!looksIntact(location, content)) return false;
  if (isLink(content)) return readlinkSync(location) === content.linkTo;
  const made = isPlain(content) ? content : await content.produce();
  if (!(made instanceof ReadableStream)) return readFileSync(location).equals(Buffer.from(made));
  await made.cancel();
  return false;
}

function hardLinked(identical: string, location: string): boolean {
  try {
    linkSync(identical, location);
    return true;
  } catch {
    return false;
  }
}

/** Makes a file where there is none: as a hard link to an identical one, where the file system allows that. */
export function createFile(location: string, content: PlainContent, identical?: string): void {
  if (isLink(content)) symlinkSync(content.linkTo, location);
  else if (identical === undefined || !hardLinked(identical, location))
    writeFileSync(location, content, { flag: "wx" });
}

export async function createDeferredFile(location: string, content: DeferredContent): Promise<void> {
  const made = await content.produce();
  if (made instanceof ReadableStream) await writeFile(location, made, { flag: "wx" });
  else createFile(location, made);
}
