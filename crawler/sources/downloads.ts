import type { Bytes } from "../../registry/domain/bytes.ts";
import type { ByteRange } from "../../registry/ports/blobs.ts";
import { describeUrl, GONE_STATUSES, SourceError } from "./errors.ts";
import { bodyOf } from "./exchange.ts";
import type { Reader } from "./source.ts";
import type { HostRequest, Transport } from "./transport.ts";

/** A body can end early without an error when it has no Content-Length. */
function ofSize({ body }: Response, size: number | undefined, url: string): ReadableStream<Uint8Array> {
  let received = 0;
  const counted = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      received += chunk.length;
      controller.enqueue(chunk);
    },
    flush(): void {
      if (size === undefined || received === size) return;
      throw new SourceError("flaky", `${describeUrl(url)} gave ${received} bytes where ${size} were announced.`);
    },
  });
  return (body ?? new Blob([]).stream()).pipeThrough(counted);
}

/** A public package's file is fetched as `tofu init` would: with no token. */
export function fileRequest({ session }: Transport, url: string): HostRequest {
  return { url, resource: "web", auth: session.options.readsPrivate ? "bearer" : undefined };
}

/** Fails if the file has another size than the one given. */
export function download<T>(
  transport: Transport,
  request: HostRequest,
  size: number | undefined,
  read: Reader<T>,
): Promise<T> {
  return transport.send(request, async (response) => {
    const { status, headers } = response;
    // A code host serves no file as a page. A proxy or an identity provider in front of it does.
    if (status === 200 && headers.get("content-type")?.startsWith("text/html"))
      throw transport.signInRequired(request.url);
    if (status === 200) return read(ofSize(response, size, request.url));
    const kind = GONE_STATUSES.includes(status) ? "missing" : "refused";
    throw new SourceError(kind, `${describeUrl(request.url)} answered ${status}.`);
  });
}

/** A part of a file of this size. Undefined if the host will only send the whole file. */
export function downloadRange(
  transport: Transport,
  request: HostRequest,
  size: number,
  { offset, length }: ByteRange,
): Promise<Bytes | undefined> {
  const range = `${offset}-${offset + length - 1}`;
  const headers = { ...request.headers, range: `bytes=${range}` };
  return transport.send({ ...request, headers }, async (response) => {
    // The download that follows any other answer says what is wrong, if anything is.
    if (response.status !== 206 || response.headers.get("content-range") !== `bytes ${range}/${size}`) return undefined;
    return bodyOf(new Response(ofSize(response, length, request.url)));
  });
}
