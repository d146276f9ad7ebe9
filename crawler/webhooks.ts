import { flatMapAsync } from "es-toolkit";
import type { Partitions } from "../registry/auth/partitions.ts";
import { type Address, formatAddress } from "../registry/domain/address.ts";
import { messageOf, quoted, RegistryError } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { param } from "../registry/http/params.ts";
import { readBody } from "../registry/http/request-body.ts";
import { type Route, route } from "../registry/http/route.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { readNamespace, readPackage } from "../registry/tree/read-tree.ts";
import { packagesOfRepository, requestCrawl } from "../registry/tree/request-crawl.ts";
import { sourceOf } from "./locate.ts";
import { type RepositoryEvent, type Source, type Sources, sourceHost } from "./sources/source.ts";

const MAX_PAYLOAD = 5 * MIB;

async function watchesOwnerOn({ tree }: Ports, sources: Sources, source: Source, address: Address): Promise<boolean> {
  const { watch_all = false, watched_groups = [] } = await readNamespace(tree, address.namespace);
  return (watch_all && source === sources[0]) || watched_groups.some(({ host }) => host === sourceHost(source));
}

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
    if (file ? sourceOf(sources, file) !== source : !(await watchesOwnerOn(ports, sources, source, address))) continue;
    // A monorepo's tag is for one of its modules.
    if (tag?.startsWith(file?.tag_prefix ?? "") === false) continue;
    await requestCrawl(ports, address, tag);
    queued.push(formatAddress(address));
  }
  return queued;
}

/** It needs no permission, since the source checks the request's signature. */
export function webhookRoute(partitions: Partitions, sources: Sources): Route {
  return route("POST /webhooks/:source", { target: "registry", permission: "none" }, async (context) => {
    const name = param(context, "source");
    // The request does not prove which host of a kind has sent it, and a visit too many does no harm.
    const senders = sources.filter(({ kind }) => kind === name);
    const [source] = senders;
    if (!source?.readWebhook) {
      const remedy = source
        ? "Set TOFU_REGISTRY_WEBHOOK_SECRET to turn them on."
        : "Check the webhook's URL, and --forge.";
      throw new RegistryError("not-found", `Webhooks are off for ${quoted(name)}. ${remedy}`);
    }
    const event = await source.readWebhook({
      header: (header) => context.req.header(header),
      body: () => readBody(context, MAX_PAYLOAD),
    });
    if (!event) return context.json({ queued: [] });

    const queueIn = (ports: Ports): Promise<string[]> =>
      flatMapAsync(senders, (sender) => queueVisits(ports, sources, sender, event), { concurrency: 1 });
    const queued = await queueIn(partitions.public.ports);
    // The host shows the answer to whoever set the webhook up, so it says nothing of the private partition.
    await partitions
      .private()
      .then((partition) => partition && queueIn(partition.ports))
      .catch((error: unknown) =>
        partitions.public.ports.log.error(`A webhook was not queued for the private packages: ${messageOf(error)}`),
      );
    return context.json({ queued }, queued.length > 0 ? 202 : 200);
  });
}
