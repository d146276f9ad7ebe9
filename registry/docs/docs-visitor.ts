import type { Context } from "hono";
import { clientNetworkOf } from "../http/client-address.ts";
import type { Call } from "../http/route.ts";

/** How search engines and other web crawlers name themselves. */
const WEB_CRAWLER = /bot[/;)-]|crawl|spider/i;
/** In hex digits: enough to tell visitors apart, and too few to tell who one was. */
const LENGTH = 5;

/** Whose share of the docs budget a request uses. Web crawlers have many addresses, so together they are one visitor. */
export function docsVisitorOf(context: Context, { partition, principal }: Call): string {
  if (!principal && WEB_CRAWLER.test(context.req.header("user-agent") ?? "")) return "web crawlers";
  return partition.ports.hasher.sha256(principal?.actor ?? clientNetworkOf(context)).slice(0, LENGTH);
}
