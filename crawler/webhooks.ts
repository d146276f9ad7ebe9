import type { Partitions } from "../registry/auth/partitions.ts";
import { formatAddress } from "../registry/domain/address.ts";
import { messageOf, quoted, RegistryError } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { param } from "../registry/http/params.ts";
import { readBody } from "../registry/http/request-body.ts";
import { type Route, route } from "../registry/http/route.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { readPackage } from "../registry/tree/read-tree.ts";
import { packagesOfRepository, requestCrawl } from "../registry/tree/request-crawl.ts";
import { sourceOf } from "./locate.ts";
import type { RepositoryEvent, Source, Sources } from "./sources/source.ts";

const MAX_PAYLOAD = 5 * MIB;

/** Queues a visit to each package that the event is about, and returns their addresses. */
async function queueVisits(
  ports: Ports,
  sources: Sources,
  source: Source,
  { repository, tag }: RepositoryEvent,
): Promise<string[]> {
  const queued: string[] = [];
  for (const address of await packagesOfRepository(ports, repository, repository.id)) {
    // Another host may have a repository of the same name or id.
    const file = await readPackage(ports.tree, address).catch(() => undefined);
    if (sourceOf(sources, file ?? {}) !== source) continue;
    await requestCrawl(ports, address, tag);
    queued.push(formatAddress(address));
  }
  return queued;
}

/** It needs no permission, since the source checks the request's signature. */
export function webhookRoute(partitions: Partitions, sources: Sources): Route {
  return route("POST /webhooks/:source", { target: "registry", permission: "none" }, async (context) => {
    const name = param(context, "source");
    const source = sources.find((candidate) => candidate.kind === name);
    if (!source?.readWebhook) {
      const remedy = source ? "Set TOFU_REGISTRY_WEBHOOK_SECRET to turn them on." : "Check the webhook's URL.";
      throw new RegistryError("not-found", `Webhooks are off for ${quoted(name)}. ${remedy}`);
    }
    const event = await source.readWebhook({
      header: (header) => context.req.header(header),
      body: () => readBody(context, MAX_PAYLOAD),
    });
    if (!event) return context.json({ queued: [] });

    const queued = await queueVisits(partitions.public.ports, sources, source, event);
    // The host shows the answer to whoever set the webhook up, so it says nothing of the private partition.
    await partitions
      .private()
      .then((partition) => partition && queueVisits(partition.ports, sources, source, event))
      .catch((error: unknown) =>
        partitions.public.ports.log.error(`A webhook was not queued for the private packages: ${messageOf(error)}`),
      );
    return context.json({ queued }, queued.length > 0 ? 202 : 200);
  });
}
