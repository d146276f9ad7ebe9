import type { Context } from "hono";
import { RegistryError } from "../domain/errors.ts";
import type { Blobs, ByteRange } from "../ports/blobs.ts";
import { matchesEtag } from "./answer.ts";
import { errorResponse } from "./errors.ts";

/** RFC 9110, section 14.1.2. Anything but one well-formed range is ignored, as the RFC allows. */
function rangeOf(header: string | undefined, size: number): ByteRange | "unsatisfiable" | undefined {
  const [, first, last] = /^bytes=(\d{0,18})-(\d{0,18})$/.exec(header ?? "") ?? [];
  if ((!first && !last) || (first && last && Number(first) > Number(last))) return undefined;
  const offset = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(Number(last) + 1, size) : size;
  return offset < end ? { offset, length: end - offset } : "unsatisfiable";
}

export function missingFile(): RegistryError {
  return new RegistryError("not-found", "This registry keeps no such file. Ask for the download again.");
}

/** Streams a stored file, with HEAD, ETag and Range. */
export async function blobResponse(
  { req }: Context,
  blobs: Pick<Blobs, "sizeOf" | "open">,
  sha256: string,
  cacheControl: string,
): Promise<Response> {
  const size = /^[0-9a-f]{64}$/.test(sha256) ? await blobs.sizeOf(sha256) : undefined;
  if (size === undefined) throw missingFile();
  const etag = `"${sha256}"`;
  const headers: Record<string, string> = { etag, "cache-control": cacheControl, "accept-ranges": "bytes" };
  if (matchesEtag(req.header("if-none-match"), etag)) return new Response(null, { status: 304, headers });

  const range = (req.header("if-range") ?? etag) === etag ? rangeOf(req.header("range"), size) : undefined;
  if (range === "unsatisfiable") {
    const error = new RegistryError(
      "range-not-satisfiable",
      `The file has ${size} bytes. Ask for a range within them.`,
    );
    return errorResponse(error, { "content-range": `bytes */${size}` });
  }
  headers["content-type"] = "application/octet-stream";
  headers["x-content-type-options"] = "nosniff";
  headers["content-length"] = String(range?.length ?? size);
  if (range) headers["content-range"] = `bytes ${range.offset}-${range.offset + range.length - 1}/${size}`;
  const body = req.method === "HEAD" ? null : await blobs.open(sha256, range);
  if (body === undefined) throw missingFile();
  return new Response(body, { status: range ? 206 : 200, headers });
}
