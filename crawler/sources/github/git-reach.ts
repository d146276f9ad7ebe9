import { byteString } from "../../../registry/domain/bytes.ts";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { gitRequest, packet } from "./git-refs.ts";
import type { Transport } from "./transport.ts";

// https://git-scm.com/docs/protocol-v2#_fetch

const PACK_HEADER_BYTES = 12;
const PACK_DATA = 1;

/** The number of objects in the pack that a fetch answers with. Only its header is read. */
async function objectsInPack(body: ReadableStream<Uint8Array>): Promise<number | undefined> {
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

/**
 * Whether all the commits are in the history of the tips: then someone who has the tips is sent an empty pack.
 * Undefined when git gives no pack, as for a commit that it does not have at all.
 */
export function areInHistory(
  transport: Transport,
  repository: RepositoryName,
  commits: readonly string[],
  tips: readonly string[],
): Promise<boolean | undefined> {
  const lines = ["no-progress", ...commits.map((id) => `want ${id}`), ...tips.map((id) => `have ${id}`), "done"];
  const body = `${packet("command=fetch")}0001${lines.map(packet).join("")}0000`;
  return transport.send(gitRequest(transport, repository, body), async (response) => {
    const objects = response.ok && response.body ? await objectsInPack(response.body) : undefined;
    return objects === undefined ? undefined : objects === 0;
  });
}
