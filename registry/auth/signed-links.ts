import { MIRROR_DOCUMENT, MIRROR_FILE } from "../mirror/paths.ts";
import type { Side, UrlSigner } from "./url-signer.ts";

/** The routes whose answers name files. */
const NAMES_FILES = /^\/v1\/.*\/download(\/|$)/;
const IS_FILE = /^\/v1\/files\/|^\/v1\/providers\/.*\/SHA256SUMS(\.sig)?$/;
const LINK_FIELDS = new Set(["location", "download_url", "shasums_url", "shasums_signature_url", "url"]);

export interface Signing {
  signer: UrlSigner;
  side: Side;
  /** The public URL without a final slash, or "". */
  baseUrl: string;
}

async function signedLink({ signer, side, baseUrl }: Signing, link: string): Promise<string> {
  if (!link.startsWith(`${baseUrl}/`) || link.includes("?")) return link;
  // After `//` comes a folder within a module's archive, which the client cuts off before it asks.
  const [path = ""] = link.slice(baseUrl.length).split("//");
  // A link can come from a package's file, and must not open whatever it names.
  return IS_FILE.test(path) || MIRROR_FILE.test(path) ? `${link}?${await signer.sign(side, path)}` : link;
}

async function signedFields(signing: Signing, value: unknown): Promise<void> {
  if (typeof value !== "object" || value === null) return;
  for (const [field, child] of Object.entries(value)) {
    if (typeof child !== "string") await signedFields(signing, child);
    else if (LINK_FIELDS.has(field)) Object.assign(value, { [field]: await signedLink(signing, child) });
  }
}

/** Answers a caller who was let in: nothing may store the answer, and the files that it names get signed URLs. */
export async function answerInPrivate(
  signing: Signing,
  request: Request,
  path: string,
  answer: (request: Request) => Response | Promise<Response>,
): Promise<Response> {
  if (!(NAMES_FILES.test(path) || MIRROR_DOCUMENT.test(path)) || !isReading(request))
    return unstored(await answer(request));
  // The body must come plain and whole to be rewritten.
  const plain = await answer(
    new Request(request.url, { headers: { "user-agent": request.headers.get("user-agent") ?? "" } }),
  );
  if (!plain.ok) return unstored(plain);
  const headers = new Headers(plain.headers);
  for (const name of ["etag", "content-length", "vary"]) headers.delete(name);
  const document = plain.status === 200 ? ((await plain.json()) as { location?: string }) : undefined;
  await signedFields(signing, document);
  const location = headers.get("x-terraform-get");
  if (location) headers.set("x-terraform-get", document?.location ?? (await signedLink(signing, location)));
  const body = document && request.method === "GET" ? JSON.stringify(document) : null;
  return unstored(new Response(body, { status: plain.status, headers }));
}

export function isReading({ method }: Request): boolean {
  return method === "GET" || method === "HEAD";
}

export function unstored({ body, status, headers: given }: Response): Response {
  const headers = new Headers(given);
  headers.set("cache-control", "private, no-store");
  return new Response(body, { status, headers });
}
