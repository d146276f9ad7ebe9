import { byteString, textIn } from "../../../registry/domain/bytes.ts";
import type { Tag } from "../model.ts";

/** Only a listing that ends in a flush packet is whole. A shorter one would look like deleted tags. */
export function parseTagListing(bytes: Uint8Array, folder = "refs/tags/"): Tag[] | undefined {
  const tags: Tag[] = [];
  for (let offset = 0; offset + 4 <= bytes.length; ) {
    const prefix = byteString(bytes.subarray(offset, offset + 4));
    if (prefix === "0000") return tags;
    const length = /^[0-9a-f]{4}$/.test(prefix) ? Number.parseInt(prefix, 16) : 0;
    if (length <= 4) return undefined;
    const line = bytes.subarray(offset + 4, offset + length);
    // git allows any bytes in a name. Such a ref is no version, but its commit can be cloned.
    const [object = "", ref = "", ...attributes] = (textIn(line) ?? byteString(line)).trimEnd().split(" ");
    // An annotated tag points at a tag object, which git peels to its commit.
    const commit = attributes.find((attribute) => attribute.startsWith("peeled:"))?.slice("peeled:".length) ?? object;
    if (!/^[0-9a-f]{40}([0-9a-f]{24})?$/.test(commit)) return undefined;
    if (ref.startsWith(folder))
      tags.push({ name: ref.slice(folder.length), commit, ...(object !== commit && { object }) });
    offset += length;
  }
  return undefined;
}
