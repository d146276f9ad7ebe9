import { Hono } from "hono";
import * as z from "zod";
import { formatAddress } from "../../../registry/domain/address.ts";
import { type Bytes, decodeText, encodeText, fromHex } from "../../../registry/domain/bytes.ts";
import { RegistryError } from "../../../registry/domain/errors.ts";
import { MIB } from "../../../registry/domain/limits.ts";
import { repositoryNameOf } from "../../../registry/domain/repository.ts";
import type { AppContext } from "../../../registry/http/app-context.ts";
import { readBody } from "../../../registry/http/request-body.ts";
import { packagesOfRepository, requestCrawl } from "../../../registry/tree/request-crawl.ts";

const MAX_PAYLOAD = 5 * MIB;
const EVENTS = ["release", "create", "delete", "push", "repository", "public"];

/** The payload only says where to look. Every fact is then read from GitHub. */
const hintSchema = z.object({
  action: z.string().optional(),
  ref: z.string().optional(),
  ref_type: z.string().optional(),
  deleted: z.boolean().optional(),
  release: z.object({ tag_name: z.string() }).optional(),
  repository: z.object({ id: z.number().optional(), full_name: z.string() }),
});

type Hint = z.infer<typeof hintSchema>;

function readHint(body: Bytes): Hint {
  try {
    const text = decodeText(body);
    // A webhook's content type is JSON or, by default, a form.
    return hintSchema.parse(
      JSON.parse(text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text),
    );
  } catch {
    throw new RegistryError("invalid-input", "The payload is not a GitHub event about a repository.");
  }
}

function isAboutBranch(event: string, hint: Hint): boolean {
  return event === "push" ? !hint.ref?.startsWith("refs/tags/") : hint.ref_type === "branch";
}

function announcedTag(event: string, hint: Hint): string | undefined {
  if (event === "delete" || hint.deleted || hint.action === "deleted") return undefined;
  return hint.release?.tag_name ?? hint.ref?.replace(/^refs\/tags\//, "");
}

async function isSignedWith(secret: string, signature: string, body: Bytes): Promise<boolean> {
  const key = await crypto.subtle.importKey("raw", encodeText(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "verify",
  ]);
  return crypto.subtle.verify("HMAC", key, fromHex(signature), body);
}

export function webhookRoutes(app: AppContext): Hono {
  return new Hono().post("/github", async (context) => {
    if (!app.webhookSecret) {
      throw new RegistryError("not-found", "Webhooks are off. Set TOFU_REGISTRY_WEBHOOK_SECRET to turn them on.");
    }
    const signature = /^sha256=([0-9a-f]{64})$/i.exec(context.req.header("x-hub-signature-256") ?? "")?.[1];
    const body = signature && (await readBody(context, MAX_PAYLOAD));
    if (!signature || !body || !(await isSignedWith(app.webhookSecret, signature, body))) {
      throw new RegistryError(
        "unauthenticated",
        "X-Hub-Signature-256 does not match. Give the webhook this registry's secret.",
      );
    }
    const event = context.req.header("x-github-event") ?? "";
    const hint = EVENTS.includes(event) ? readHint(body) : undefined;
    const repository = hint && repositoryNameOf(hint.repository.full_name);
    if (!hint || !repository || isAboutBranch(event, hint)) return context.json({ queued: [] });

    const addresses = await packagesOfRepository(app.ports, repository, hint.repository.id);
    for (const address of addresses) await requestCrawl(app.ports, address, announcedTag(event, hint));
    return context.json({ queued: addresses.map(formatAddress) }, addresses.length > 0 ? 202 : 200);
  });
}
