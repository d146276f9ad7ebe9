import { byteString, textIn } from "../../../registry/domain/bytes.ts";
import type { Tag } from "../model.ts";

// https://git-scm.com/docs/protocol-common#_pkt_line_format

export function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, "0")}${line}\n`;
}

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

const PACK_HEADER_BYTES = 12;
const PACK_DATA = 1;

/** The number of objects in the pack that a fetch answers with. Only its header is read. */
export async function objectsInPack(body: ReadableStream<Uint8Array>): Promise<number | undefined> {
  const reader = body.getReader();
  const header: number[] = [];
  let unread = new Uint8Array();
  while (header.length < PACK_HEADER_BYTES) {
    const length = unread.length < 4 ? Infinity : Number.parseInt(byteString(unread.subarray(0, 4)), 16);
    if (!(length > 4)) return undefined;
    if (unread.length >= length) {
      if (unread[4] === PACK_DATA) header.push(...unread.subarray(5, Math.min(length, 5 + PACK_HEADER_BYTES)));
      unread = unread.subarray(length);
      continue;
    }
    const { done, value } = await reader.read();
    if (done) return undefined;
    unread = Uint8Array.from([...unread, ...value]);
  }
  const bytes = Uint8Array.from(header);
  return byteString(bytes.subarray(0, 4)) === "PACK" ? new DataView(bytes.buffer).getUint32(8) : undefined;
}
