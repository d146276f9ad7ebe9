import type { AdminServices } from "./admin/operation.ts";
import { RunningMoves } from "./admin/running-moves.ts";
import type { CoreParts } from "./app.ts";
import { codeHosts } from "./crawling.ts";
import { verifierOf } from "./verifying.ts";

/** What the admin's operations work with, for a server and for a command alike. */
export function adminServices(parts: CoreParts): AdminServices {
  const { adapters, partitions, mirror } = parts;
  return {
    partitions,
    access: { ...adapters.public.ports, store: adapters.accessStore },
    mirror,
    uploads: adapters.uploads,
    moves:
      adapters.moveNamespace &&
      new RunningMoves(partitions, adapters.moveNamespace, adapters.isCommand ? Infinity : undefined),
    verifier: verifierOf(parts),
    downloads: parts.downloads,
    notify: parts.notify,
    isCommand: adapters.isCommand,
    codeHost: codeHosts(parts),
    crawlHere: adapters.crawlHere,
    submissions: adapters.authorStores.submissions,
  };
}
