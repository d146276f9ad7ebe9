import type { Context } from "hono";
import { LRUCache } from "lru-cache";
import type { Bytes } from "../domain/bytes.ts";
import { KIB, MIB } from "../domain/limits.ts";
import { MINUTE } from "../domain/time.ts";
import type { Hasher } from "../ports/runtime.ts";
import { type Answer, acceptsGzip, CACHE_CONTROL, type Document, formOf, isClient, sendAnswer } from "./answer.ts";
import { notesOf, type RequestNotes } from "./request-notes.ts";

const COMPRESS_FROM = 2 * KIB;
const ENTRY_OVERHEAD = 600;
/** A kept file can be restored with no change to the tree, and answers must then stop naming its origin. */
const LONGEST_LIFE = 5 * MINUTE;

export interface AnswerCacheOptions {
  hasher: Hasher;
  byteLength(text: string): number;
  /** Absent where the platform compresses. */
  gzip?(body: string | Bytes): Bytes;
  maxBytes?: number;
  /** Changes whenever an answer may have. */
  revision(): number;
}

/** Finished protocol answers by path, within a fixed amount of memory. */
export class AnswerCache {
  readonly #answers: LRUCache<string, Answer>;
  #revision = 0;
  #expiresAt = 0;

  constructor(private readonly options: AnswerCacheOptions) {
    this.#answers = new LRUCache({
      maxSize: options.maxBytes ?? 32 * MIB,
      sizeCalculation: (answer, path) =>
        answer.length + (answer.forClients?.length ?? 0) + path.length + ENTRY_OVERHEAD,
    });
  }

  find(path: string, acceptEncoding: string | undefined, toClient: boolean): Answer | undefined {
    const answer = this.#get(path);
    return answer && this.#encoded((toClient && answer.forClients) || answer, acceptEncoding);
  }

  /** Answers a request from the cache, or with what `produce` returns. */
  async respond(context: Context, produce: () => Promise<Document>): Promise<Response> {
    const { path } = context.req;
    const notes = notesOf(context);
    let answer = this.#get(path);
    if (!answer) {
      const revision = this.#revision;
      const document = await produce();
      answer = this.#answerOf(formOf(document, false), notes);
      if (document.forClients) answer.forClients = this.#answerOf(formOf(document, true), notes);
      // What was read before a change must not be stored after it.
      if (revision === this.options.revision()) this.#answers.set(path, answer);
    }
    notes.download = answer.download;
    if (answer.forClients && isClient(context)) answer = answer.forClients;
    return sendAnswer(context, this.#encoded(answer, context.req.header("accept-encoding")));
  }

  #get(path: string): Answer | undefined {
    const revision = this.options.revision();
    if (revision !== this.#revision || Date.now() >= this.#expiresAt) {
      this.#answers.clear();
      this.#expiresAt = Date.now() + LONGEST_LIFE;
    }
    this.#revision = revision;
    return this.#answers.get(path);
  }

  #answerOf({ body, contentType, headers: extra, compressible }: Document, { download }: RequestNotes): Answer {
    const length = typeof body === "string" ? this.options.byteLength(body) : body.length;
    const etag = `"${this.options.hasher.sha256(body).slice(0, 24)}"`;
    const headers: Record<string, string> = {
      "content-type": contentType,
      "content-length": String(length),
      "cache-control": CACHE_CONTROL,
      "x-content-type-options": "nosniff",
      etag,
      ...extra,
    };
    if (compressible && length >= COMPRESS_FROM) headers.vary ??= "Accept-Encoding";
    return { body, length, etag, headers, download };
  }

  #encoded(answer: Answer, acceptEncoding: string | undefined): Answer {
    const { gzip } = this.options;
    if (!gzip || answer.headers.vary === undefined || !acceptsGzip(acceptEncoding)) return answer;
    if (!answer.gzipped) {
      const body = gzip(answer.body);
      const etag = answer.etag.replace(/"$/, '-gzip"');
      const headers = { ...answer.headers, etag, "content-encoding": "gzip", "content-length": String(body.length) };
      answer.gzipped = { body, length: body.length, etag, headers, download: answer.download };
    }
    return answer.gzipped;
  }
}
