import { concatUint8Arrays } from "uint8array-extras";
import { byteString } from "../bytes.ts";
import { ID_BYTES, idBytesOf } from "./objects.ts";

// Git's protocol over HTTP: https://git-scm.com/docs/protocol-v2

export interface GitRequest {
  /** From the repository's clone URL. */
  path: string;
  headers: Record<string, string>;
  body: string;
  /** The same for a host that speaks only version 0, or behind a proxy that drops the `Git-Protocol` header. */
  inVersion0?: GitRequest;
}

type Reader<T> = (content: ReadableStream<Uint8Array>) => Promise<T>;

/** One repository on its host. A request that the host turns away gives undefined. */
export interface GitRemote {
  post<T>(request: GitRequest, read: Reader<T>): Promise<T | undefined>;
  /** For a link that the host gave out. */
  download<T>(url: string, headers: Record<string, string>, read: Reader<T>): Promise<T | undefined>;
  /** Whether it gives out a commit without its files. Another host fails such a request. */
  hasFilters?: boolean;
  /** The id of a commit's tree by the host's API, which is asked where git gives no answer. */
  treeOf?(commit: string): Promise<string | undefined>;
}

export const VERSION_2 = { "git-protocol": "version=2" };

const HEADERS = {
  "content-type": "application/x-git-upload-pack-request",
  accept: "application/x-git-upload-pack-result",
};

// https://git-scm.com/docs/protocol-common#_pkt_line_format
export function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, "0")}${line}\n`;
}

const packets = (lines: readonly string[]): string => lines.map(packet).join("");

const SHA256_FORMAT = "object-format=sha256";

/** A repository of SHA-256 ids fails a command that does not say so. */
export function gitCommand(name: string, lines: string[], isSha256 = false): GitRequest {
  const body = `${packets([`command=${name}`, ...(isSha256 ? [SHA256_FORMAT] : [])])}0001${packets(lines)}0000`;
  return { path: "git-upload-pack", headers: { ...VERSION_2, ...HEADERS }, body };
}

interface Fetch {
  wants: readonly string[];
  haves?: readonly string[];
  isShallow?: boolean;
  withoutFiles?: boolean;
}

// https://git-scm.com/docs/protocol-v2#_fetch, https://git-scm.com/docs/pack-protocol#_packfile_negotiation
export function fetchRequest({ wants, haves = [], isShallow, withoutFiles }: Fetch): GitRequest {
  const isSha256 = idBytesOf(wants[0]) > ID_BYTES;
  const wanted = [...wants.map((id) => `want ${id}`), ...(isShallow ? ["deepen 1"] : [])];
  const had = [...haves.map((id) => `have ${id}`), "done"];
  const filter = withoutFiles ? ["filter tree:0"] : [];
  const request = gitCommand("fetch", ["no-progress", ...wanted, ...filter, ...had], isSha256);
  // Azure DevOps turns away a client without multi_ack.
  const capabilities = `multi_ack multi_ack_detailed side-band-64k no-progress${isSha256 ? ` ${SHA256_FORMAT}` : ""}`;
  const body = `${packets([`${wanted[0]} ${capabilities}`, ...wanted.slice(1)])}0000${packets(had)}`;
  return { ...request, inVersion0: { path: request.path, headers: HEADERS, body } };
}

/** Asks for a commit without its history. */
export function shallowFetch(commit: string, { withoutFiles = false } = {}): GitRequest {
  return fetchRequest({ wants: [commit], isShallow: true, withoutFiles });
}

const [FLUSH, DELIMITER, PACK_DATA] = [0, 1, 1];

/** Told why the host gives no pack. */
type OnError = (message: string) => void;

/** The pack in the answer to a fetch. It ends early if the answer is no such thing, or is cut short. */
export async function* packIn(answer: ReadableStream<Uint8Array>, onError?: OnError): AsyncGenerator<Uint8Array> {
  let unread: Uint8Array = new Uint8Array();
  for await (const chunk of answer) {
    unread = concatUint8Arrays([unread, chunk]);
    while (unread.length >= 4) {
      const length = Number.parseInt(byteString(unread.subarray(0, 4)), 16);
      if (length !== FLUSH && length !== DELIMITER && !(length > 4)) return;
      if (unread.length < length) break;
      const content = unread.subarray(4, length);
      if (content[0] === PACK_DATA) yield content.subarray(1);
      else if (byteString(content.subarray(0, 4)) === "ERR ") onError?.(byteString(content.subarray(4)));
      unread = unread.subarray(Math.max(4, length));
    }
  }
}

/** At least `length` bytes of the pack in an answer, if it has as many. The rest is not downloaded. */
export async function startOfPack(
  answer: ReadableStream<Uint8Array>,
  length: number,
  onError?: OnError,
): Promise<Uint8Array> {
  let start: Uint8Array = new Uint8Array();
  for await (const data of packIn(answer, onError)) {
    start = concatUint8Arrays([start, data]);
    if (start.length >= length) break;
  }
  return start;
}
