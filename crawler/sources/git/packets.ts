import { byteString, textIn } from "../../../registry/domain/bytes.ts";
import { OBJECT_ID } from "../../../registry/domain/git/objects.ts";
import type { Tag } from "../model.ts";

/** How a repository must be asked: in version 0 of the protocol, or in version 2 with the hash of its ids. */
export type Dialect = "version-0" | "sha1" | "sha256";

/** The lines up to a flush packet, and what follows it. Without one they are not whole, and would look like deleted tags. */
function sectionOf(bytes: Uint8Array): { lines: string[]; rest: Uint8Array } | undefined {
  const lines: string[] = [];
  for (let offset = 0; offset + 4 <= bytes.length; ) {
    const prefix = byteString(bytes.subarray(offset, offset + 4));
    if (prefix === "0000") return { lines, rest: bytes.subarray(offset + 4) };
    const length = /^[0-9a-f]{4}$/.test(prefix) ? Number.parseInt(prefix, 16) : 0;
    if (length <= 4) return undefined;
    const line = bytes.subarray(offset + 4, offset + length);
    // git allows any bytes in a name. Such a ref is no version, but its commit can be cloned.
    lines.push((textIn(line) ?? byteString(line)).trimEnd());
    offset += length;
  }
  return undefined;
}

/** An annotated tag points at a tag object, which git peels to its commit. */
function tagsIn(refs: { object: string; ref: string; peeled?: string }[], folder: string): Tag[] | undefined {
  const tags: Tag[] = [];
  for (const { object, ref, peeled: commit = object } of refs) {
    if (!OBJECT_ID.test(commit) || !OBJECT_ID.test(object)) return undefined;
    if (ref.startsWith(folder))
      tags.push({ name: ref.slice(folder.length), commit, ...(object !== commit && { object }) });
  }
  return tags;
}

/** The answer to `ls-refs`. Undefined unless it is whole. */
export function parseTagListing(bytes: Uint8Array, folder = "refs/tags/"): Tag[] | undefined {
  const refs = sectionOf(bytes)?.lines.map((line) => {
    const [object = "", ref = "", ...attributes] = line.split(" ");
    return { object, ref, peeled: attributes.find((text) => text.startsWith("peeled:"))?.slice("peeled:".length) };
  });
  return refs && tagsIn(refs, folder);
}

/** The answer to `info/refs`, which only in version 0 has the refs. Undefined unless it is whole. */
export function parseAdvertisement(bytes: Uint8Array, folder: string): { dialect: Dialect; tags?: Tag[] } | undefined {
  const first = sectionOf(bytes);
  const lines = (first?.lines[0]?.startsWith("# service=") ? sectionOf(first.rest) : first)?.lines;
  if (!lines) return undefined;
  if (lines[0] === "version 2") return { dialect: lines.includes("object-format=sha256") ? "sha256" : "sha1" };
  const named = lines.filter((line) => !/^(version|shallow) /.test(line)).map((line) => line.split(/[ \0]/, 2));
  const ids = new Map(named.map(([object = "", ref = ""]) => [ref, object]));
  const refs = [...ids].flatMap(([ref, object]) =>
    ref.endsWith("^{}") ? [] : { object, ref, peeled: ids.get(`${ref}^{}`) },
  );
  const tags = tagsIn(refs, folder);
  return tags && { dialect: "version-0", tags };
}

/** Whether it is the `info/refs` of a host that serves a repository as static files. */
export function isStaticListing(bytes: Uint8Array): boolean {
  return /^[0-9a-f]{40}([0-9a-f]{24})?\trefs\//.test(byteString(bytes.subarray(0, 80)));
}
