import { concatUint8Arrays } from "uint8array-extras";
import { byteString } from "../bytes.ts";

// Git's protocol over HTTP: https://git-scm.com/docs/protocol-v2

export interface GitRequest {
  /** From the repository's URL, which ends in `.git`. */
  path: string;
  headers: Record<string, string>;
  body: string;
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

const HEADERS = {
  "git-protocol": "version=2",
  "content-type": "application/x-git-upload-pack-request",
  accept: "application/x-git-upload-pack-result",
};

// https://git-scm.com/docs/protocol-common#_pkt_line_format
export function packet(line: string): string {
  return `${(line.length + 5).toString(16).padStart(4, "0")}${line}\n`;
}

export function gitCommand(name: string, lines: string[]): GitRequest {
  const body = `${packet(`command=${name}`)}0001${lines.map(packet).join("")}0000`;
  return { path: "git-upload-pack", headers: HEADERS, body };
}

/** Asks for a commit without its history. */
export function shallowFetch(commit: string, { withoutFiles = false } = {}): GitRequest {
  const filter = withoutFiles ? ["filter tree:0"] : [];
  return gitCommand("fetch", ["no-progress", `want ${commit}`, "deepen 1", ...filter, "done"]);
}

const [DELIMITER, PACK_DATA] = [1, 1];

/** The pack in the answer to a fetch. It ends early if the answer is no such thing, or is cut short. */
export async function* packIn(answer: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  let unread: Uint8Array = new Uint8Array();
  for await (const chunk of answer) {
    unread = concatUint8Arrays([unread, chunk]);
    while (unread.length >= 4) {
      const length = Number.parseInt(byteString(unread.subarray(0, 4)), 16);
      if (length !== DELIMITER && !(length > 4)) return;
      if (unread.length < length) break;
      if (length !== DELIMITER && unread[4] === PACK_DATA) yield unread.subarray(5, length);
      unread = unread.subarray(Math.max(4, length));
    }
  }
}

/** At least `length` bytes of the pack in an answer, if it has as many. The rest is not downloaded. */
export async function startOfPack(answer: ReadableStream<Uint8Array>, length: number): Promise<Uint8Array> {
  let start: Uint8Array = new Uint8Array();
  for await (const data of packIn(answer)) {
    start = concatUint8Arrays([start, data]);
    if (start.length >= length) break;
  }
  return start;
}
