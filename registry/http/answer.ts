import type { Context } from "hono";
import type { Bytes } from "../domain/bytes.ts";
import type { Download } from "./request-notes.ts";

/** Brief, so that a new release or a withdrawal gets through any cache within a minute. */
export const CACHE_CONTROL = "public, max-age=60";

/** A complete 200 response that may be stored, and sent to anyone who asks for the same URL. */
export interface Answer {
  body: string | Bytes;
  /** In bytes. */
  length: number;
  etag: string;
  headers: Record<string, string>;
  /** The compressed form, made when it is first asked for. */
  gzipped?: Answer;
  forClients?: Answer;
  /** What is counted each time that it is sent. */
  download?: Download;
}

/** What a route produces. */
export interface Document {
  body: string | Bytes;
  contentType: string;
  headers?: Record<string, string>;
  /** Whether it is worth compressing when large. */
  compressible?: boolean;
  /** What tofu and terraform get in its place. */
  forClients?: Document;
}

/** tofu and terraform send it with every request of the protocols, and other tools do not. */
export const CLIENT_HEADER = "x-terraform-version";

export function isClient({ req }: Context): boolean {
  return req.header(CLIENT_HEADER) !== undefined;
}

/** A document with headers that keep a cache from giving one caller's form to the other. */
export function formOf(document: Document, toClient: boolean): Document {
  const { forClients, ...plain } = document;
  if (!forClients) return document;
  const vary = "Accept-Encoding, X-Terraform-Version";
  // Some shared caches ignore Vary.
  if (toClient) return { ...forClients, headers: { vary, "cache-control": "private, no-cache" } };
  return { ...plain, headers: { vary } };
}

/** Sends the form of a document that is for this caller, without storing it. */
export function sendFormOf(context: Context, document: Document): Response {
  return sendDocument(formOf(document, isClient(context)));
}

export function jsonDocument(value: unknown, headers?: Record<string, string>): Document {
  return { body: JSON.stringify(value), contentType: "application/json", headers };
}

/** RFC 9110, section 13.1.2: a list of tags, compared weakly. */
export function matchesEtag(ifNoneMatch: string | undefined, etag: string): boolean {
  return ifNoneMatch !== undefined && (ifNoneMatch.includes(etag) || ifNoneMatch.trim() === "*");
}

export function acceptsGzip(acceptEncoding: string | undefined): boolean {
  return acceptEncoding !== undefined && /(^|,)\s*gzip\s*(?!;\s*q=0(\.0*)?\s*(,|$))(;|,|$)/i.test(acceptEncoding);
}

export function notModifiedHeaders({ headers }: Answer): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith("content-")));
}

export function sendAnswer(context: Context, answer: Answer): Response {
  return matchesEtag(context.req.header("if-none-match"), answer.etag)
    ? new Response(null, { status: 304, headers: notModifiedHeaders(answer) })
    : new Response(answer.body, { headers: { ...answer.headers } });
}

/** Sends a document without storing it. */
export function sendDocument({ body, contentType, headers }: Document): Response {
  return new Response(body, {
    headers: {
      "content-type": contentType,
      "cache-control": CACHE_CONTROL,
      "x-content-type-options": "nosniff",
      ...headers,
    },
  });
}

export function unstored({ body, status, headers: given }: Response): Response {
  const headers = new Headers(given);
  headers.set("cache-control", "private, no-store");
  return new Response(body, { status, headers });
}
