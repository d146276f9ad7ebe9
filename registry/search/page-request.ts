import type { Context } from "hono";
import type { Partitions, View } from "../auth/partitions.ts";
import { docsVisitorOf } from "../docs/docs-visitor.ts";
import { within } from "../domain/deadline.ts";
import { RegistryError } from "../domain/errors.ts";
import { SECOND } from "../domain/time.ts";
import { originOf } from "../http/client-address.ts";
import type { Call, Handler } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import type { Query } from "../web/pager.tsx";

/** One request for a page. */
export interface PageRequest {
  partition: Partition;
  /** All that the caller may see: any private packages, and then the public ones. */
  views: View[];
  query: Query;
  /** This registry as clients reach it, without a final slash. */
  registryUrl: string;
  /** Whose share of the docs budget it uses. */
  visitor: string;
}

function registryUrlOf(request: Request, baseUrl: string): string {
  if (baseUrl) return baseUrl;
  const url = new URL(originOf(request));
  // Clients take a module's host for a registry only if it has a dot.
  if (url.hostname === "localhost") url.hostname = "127.0.0.1";
  return url.origin;
}

const WAIT_FOR_INDEX = 3 * SECOND;

/** On Node a lookup waits until the index is built, which is slow for a large tree. A reader is told so instead. */
async function requireLookups({ isReady, catalog }: Partition): Promise<void> {
  if (isReady() || (await within(WAIT_FOR_INDEX, catalog().index.settings()))) return;
  throw new RegistryError("not-ready", "The index is being built. Try again in a moment.", { retryAfter: 1 });
}

export function withPageRequest(
  partitions: Partitions,
  show: (request: PageRequest, context: Context, call: Call) => ReturnType<Handler>,
): Handler {
  return async (context, call) => {
    const { partition, principal } = call;
    await requireLookups(partitions.public);
    const views = await partitions.viewsFor(principal);
    const registryUrl = registryUrlOf(context.req.raw, partition.catalog().baseUrl);
    const visitor = docsVisitorOf(context, call);
    return show({ partition, views, query: context.req.query(), registryUrl, visitor }, context, call);
  };
}
