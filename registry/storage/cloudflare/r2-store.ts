import type { R2Bucket, R2ListOptions, R2Object, R2UploadedPart } from "@cloudflare/workers-types";
import { chunk } from "es-toolkit";
import pRetry, { type Options } from "p-retry";
import type { ObjectInfo, ObjectStore } from "../../ports/object-store.ts";

const KEYS_PER_DELETE = 1000;
/** R2's codes for an internal error, for being unavailable, and for a second write to one key within a second. */
const TEMPORARY = /\((10001|10043|10058)\)$/;
const RETRIES: Options = {
  retries: 4,
  minTimeout: 700,
  factor: 1.5,
  randomize: true,
  shouldRetry: ({ error }) => TEMPORARY.test(error.message),
};

function infoOf({ key, size, etag, uploaded, customMetadata }: R2Object): ObjectInfo {
  return { key, size, etag, modifiedAt: uploaded.getTime(), metadata: customMetadata };
}

/** `onCall` is told of every request, for callers that must stay within the limit on subrequests. */
export function createR2Store(bucket: R2Bucket, onCall?: () => void): ObjectStore {
  function send<T>(request: () => Promise<T>): Promise<T> {
    return pRetry(() => {
      onCall?.();
      return request();
    }, RETRIES);
  }

  return {
    async head(key) {
      const object = await send(() => bucket.head(key));
      return object ? infoOf(object) : undefined;
    },
    async get(key, range) {
      const object = await send(() => bucket.get(key, { range }));
      if (!object) return undefined;
      // The same class at run time. Only the two sets of type declarations differ.
      const stream = (): ReadableStream<Uint8Array> => object.body as unknown as ReadableStream<Uint8Array>;
      return { ...infoOf(object), stream, bytes: async () => new Uint8Array(await object.arrayBuffer()) };
    },
    async put(key, bytes, { ifMatch, metadata } = {}) {
      const onlyIf = ifMatch === null ? { etagDoesNotMatch: "*" } : { etagMatches: ifMatch };
      return (await send(() => bucket.put(key, bytes, { onlyIf, customMetadata: metadata }))) !== null;
    },
    async putParts(key, parts) {
      const upload = await send(() => bucket.createMultipartUpload(key));
      try {
        const uploaded: R2UploadedPart[] = [];
        for await (const part of parts) {
          if (part.length > 0 || uploaded.length === 0)
            uploaded.push(await send(() => upload.uploadPart(uploaded.length + 1, part)));
        }
        await send(() => upload.complete(uploaded));
      } catch (error) {
        await send(() => upload.abort()).catch(() => undefined);
        throw error;
      }
    },
    async remove(keys) {
      for (const batch of chunk(keys, KEYS_PER_DELETE)) await send(() => bucket.delete(batch));
    },
    async list(prefix, { after, withMetadata } = {}) {
      const options = { prefix, include: withMetadata ? ["customMetadata"] : [] } as R2ListOptions;
      let page = await send(() => bucket.list({ ...options, startAfter: after }));
      // R2 may send an empty page before the end, which has no key to continue from.
      while (page.truncated && page.objects.length === 0) {
        const { cursor } = page;
        page = await send(() => bucket.list({ ...options, cursor }));
      }
      return { objects: page.objects.map(infoOf), next: page.truncated ? page.objects.at(-1)?.key : undefined };
    },
  };
}
