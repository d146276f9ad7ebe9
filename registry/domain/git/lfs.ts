import * as z from "zod";
import { byteString, readAll, textIn } from "../bytes.ts";
import { unlessThrown } from "../errors.ts";
import { KIB } from "../limits.ts";
import type { GitRemote } from "./protocol.ts";

// Git LFS, its pointers and its batch API: https://github.com/git-lfs/git-lfs

/** What git holds in place of a large file. */
export interface LfsPointer {
  /** The file's SHA-256. */
  oid: string;
  size: number;
}

export const LONGEST_POINTER = KIB - 1;
const FIRST_BYTE = "v".charCodeAt(0);
const POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(?:ext-.*\r?\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;

export function lfsPointerIn(content: Uint8Array): LfsPointer | undefined {
  if (content.length > LONGEST_POINTER || content[0] !== FIRST_BYTE) return undefined;
  const [, oid, size] = POINTER.exec(byteString(content)) ?? [];
  return oid ? { oid, size: Number(size) } : undefined;
}

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const link = z.object({
  href: z.url({ protocol: /^https?$/ }),
  header: z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/)).nullish(),
});
const answerSchema = z.object({ objects: z.tuple([z.object({ actions: z.object({ download: link }) })]) });

/** Undefined if the host does not give the object out. */
export async function downloadLfsObject<T>(
  remote: GitRemote,
  pointer: LfsPointer,
  read: (content: ReadableStream<Uint8Array>) => Promise<T>,
): Promise<T | undefined> {
  const request = {
    path: "info/lfs/objects/batch",
    headers: { accept: MEDIA_TYPE, "content-type": MEDIA_TYPE },
    body: JSON.stringify({ operation: "download", transfers: ["basic"], objects: [pointer] }),
  };
  const answer = await remote.post(request, (body) => readAll(body, 64 * KIB, "The answer of Git LFS"));
  const json: unknown = answer && unlessThrown(() => JSON.parse(textIn(answer) ?? ""));
  const download = answerSchema.safeParse(json).data?.objects[0].actions.download;
  if (!download) return undefined;
  const headers = Object.entries(download.header ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return remote.download(download.href, Object.fromEntries(headers), read);
}
