import * as z from "zod";
import { textIn } from "../../registry/domain/bytes.ts";
import { quoted } from "../../registry/domain/errors.ts";
import { describeUrl, SourceError } from "./errors.ts";
import { bodyOf, jsonIn } from "./exchange.ts";
import type { Listing } from "./source.ts";
import type { Transport } from "./transport.ts";

const MAX_PAGES = 1000;

const refusal = z.object({ message: z.string().optional(), error_description: z.string().optional() });

export interface PageOptions {
  maxPages?: number;
  /** Statuses that mean an empty list. */
  absent?: readonly number[];
}

/** GET requests to an API that answers in JSON, with the token. A path starts with a slash, and may have a query. */
export class JsonApi {
  constructor(
    private readonly transport: Transport,
    private readonly baseUrl: string,
  ) {}

  /** Undefined for one of the `absent` statuses. */
  async get<T>(path: string, schema: z.ZodType<T>, absent: readonly number[] = [404]): Promise<T | undefined> {
    return (await this.#page(this.baseUrl + path, schema, absent))?.value;
  }

  /**
   * Goes on while `Link` names a next page. Only that link's query is used, since a host behind a proxy may not know
   * its own URL.
   */
  async list<T>(path: string, item: z.ZodType<T>, options: PageOptions = {}): Promise<Listing<T>> {
    const { maxPages = MAX_PAGES, absent = [] } = options;
    const [url, schema] = [new URL(this.baseUrl + path), z.array(item)];
    const items: T[] = [];
    for (let number = 1; number <= maxPages; number++) {
      // A list that vanishes halfway must not pass for a whole one.
      const page = await this.#page(url.href, schema, number === 1 ? absent : []);
      items.push(...(page?.value ?? []));
      if (page?.nextQuery === undefined) return { items, complete: true };
      url.search = page.nextQuery;
    }
    return { items, complete: false };
  }

  #page<T>(
    url: string,
    schema: z.ZodType<T>,
    absent: readonly number[],
  ): Promise<{ value: T; nextQuery?: string } | undefined> {
    const headers = { accept: "application/json" };
    return this.transport.send({ url, headers, resource: "api", auth: "bearer" }, async (response) => {
      const { status } = response;
      const body = await bodyOf(response);
      const json = jsonIn(textIn(body));
      // An API's own refusals are JSON or empty. A page of text comes from a proxy, and proves nothing.
      if (absent.includes(status) && (json !== undefined || body.length === 0)) return undefined;
      const answer = schema.safeParse(json);
      if (status === 200 && answer.success) {
        const next = /<[^>?]*\?([^>]*)>\s*;\s*rel="next"/.exec(response.headers.get("link") ?? "");
        return { value: answer.data, nextQuery: next?.[1] };
      }
      const isJson = response.headers.get("content-type")?.includes("json");
      if (status === 200 && isJson && json === undefined)
        throw new SourceError("flaky", `The answer of ${describeUrl(url)} is not whole.`);
      const { message, error_description = message } = refusal.safeParse(json).data ?? {};
      const why = error_description ? `: ${quoted(error_description)}` : ". Check the URL and the kind in --forge";
      const needsToken = status === 403 && !this.transport.session.source.hasCredentials;
      const remedy = needsToken ? ` Give the registry a token for ${new URL(url).host}.` : "";
      throw new SourceError("refused", `${describeUrl(url)} gave no usable answer (status ${status})${why}.${remedy}`);
    });
  }
}
