import type { Context } from "hono";
import type { Address } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Document, isClient, jsonDocument, sendDocument, unstored } from "../http/answer.ts";
import type { ModuleListing } from "./resolve-module.ts";

// tofu and terraform print no error body for a version list, no warning for an empty list, and no warning about a
// module. These documents put a reason where they do print it. Every other caller gets the protocol's plain answer.

/** No range selects a pre-release. It only keeps the list from being empty. */
const PLACEHOLDER = { version: "0.0.0-unavailable", protocols: [], platforms: [] };

export function placeholderList(warnings: readonly string[]): Document {
  return jsonDocument({ versions: [PLACEHOLDER], warnings });
}

/** The clients skip an entry that is no version, and quote it in a warning. They print only the first of those. */
export function moduleListWithNotices({ source, versions, notices = [] }: Partial<ModuleListing>): Document {
  // Someone's reason may lack a full stop, and would run into the next notice.
  const text = notices.map((one, at) => (at === notices.length - 1 || /[.!?]$/.test(one) ? one : `${one}.`)).join(" ");
  const entries = [...(versions ?? []), { version: text }];
  return { ...jsonDocument({ modules: [{ source, versions: entries }] }), compressible: true };
}

/** A mirror has no warnings. The clients refuse a hash that names no scheme before a colon, and quote it. */
export function mirrorRefusal(platforms: readonly string[], reason: string): Document {
  const archive = { url: "unavailable", hashes: [reason.replaceAll(": ", ". ").replaceAll(":", " ")] };
  return jsonDocument({ archives: Object.fromEntries(platforms.map((platform) => [platform, archive])) });
}

/** The same where no version or platform is known. The clients quote a redirect that they cannot follow. */
export function mirrorRedirect(reason: string): Response {
  const text = reason.toWellFormed().replace(/[^ -~]+|#/g, encodeURIComponent);
  return unstored(new Response(null, { status: 303, headers: { location: `refused: ${text}` } }));
}

/** A version list with no version, and a reason that the clients print. */
export function emptyListWith(kind: Address["kind"], reason: string): Response {
  const notices = [reason];
  return unstored(sendDocument(kind === "provider" ? placeholderList(notices) : moduleListWithNotices({ notices })));
}

/** What a client gets in place of the error for a package whose file is invalid. Any other error is thrown again. */
export function explainInvalidFile(context: Context, kind: Address["kind"], error: unknown): Response {
  if (!(error instanceof RegistryError && error.code === "invalid-file" && isClient(context))) throw error;
  return emptyListWith(kind, error.message);
}
