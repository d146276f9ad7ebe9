import type { Context } from "hono";
import { Hono } from "hono";
import { formatAddress } from "../registry/domain/address.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { readBody } from "../registry/http/request-body.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { packagesOfRepository, requestCrawl } from "../registry/tree/request-crawl.ts";
import { sourceOf } from "./locate.ts";
import type { Source } from "./sources/source.ts";

const MAX_PAYLOAD = 5 * MIB;

/** Queues a visit to each package that the event is about, and returns their addresses. */
export async function receiveWebhook(
  ports: Ports,
  sources: readonly Source[],
  name: string,
  context: Context,
): Promise<string[]> {
  const source = sources.find((candidate) => candidate.name === name);
  if (!source?.readWebhook) {
    const remedy = source ? "Set TOFU_REGISTRY_WEBHOOK_SECRET to turn them on." : "Check the webhook's URL.";
    throw new RegistryError("not-found", `Webhooks are off for ${quoted(name)}. ${remedy}`);
  }
  const event = await source.readWebhook({
    header: (header) => context.req.header(header),
    body: () => readBody(context, MAX_PAYLOAD),
  });
  const queued: string[] = [];
  for (const address of event ? await packagesOfRepository(ports, event.repository, event.repository.id) : []) {
    // Another host may have a repository of the same name or id.
    const file = await readPackage(ports.tree, address).catch(() => undefined);
    if (sourceOf(sources, file ?? {}) !== source) continue;
    await requestCrawl(ports, address, event?.tag);
    queued.push(formatAddress(address));
  }
  return queued;
}

export function webhookRoutes(ports: Ports, sources: readonly Source[]): Hono {
  return new Hono().post("/:source", async (context) => {
    const queued = await receiveWebhook(ports, sources, context.req.param("source"), context);
    return context.json({ queued }, queued.length > 0 ? 202 : 200);
  });
}
