import type { R2Objects } from "@cloudflare/workers-types";
import { SECOND } from "../../domain/time.ts";
import type { Bucket } from "./bucket.ts";
import { type RetryPolicy, retried } from "./retried.ts";

/** R2's codes for an internal error, for being unavailable, and for a second write to one key within a second. */
const R2_RETRIES: RetryPolicy = { temporary: /\((10001|10043|10058)\)$/, pauseAfter: (attempt) => attempt * SECOND };

function retrying<T extends object>(target: T): T {
  return new Proxy(target, {
    get(_, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      return (...args: unknown[]) => retried(R2_RETRIES, () => Reflect.apply(member, target, args));
    },
  });
}

/** Repeats the calls that R2 asks to have repeated, so it must be given bytes to store, never a stream. */
export function retryingBucket(plain: Bucket): Bucket {
  const bucket = retrying(plain);
  return {
    head: bucket.head,
    get: bucket.get,
    put: bucket.put,
    delete: bucket.delete,
    createMultipartUpload: async (...args) => retrying(await bucket.createMultipartUpload(...args)),
    // R2 promises no least size of a page. An empty one has no key to go on from, and would pass for the end.
    async list(options): Promise<R2Objects> {
      let page = await bucket.list(options);
      while (page.truncated && page.objects.length === 0)
        page = await bucket.list({ ...options, startAfter: undefined, cursor: page.cursor });
      return page;
    },
  };
}
