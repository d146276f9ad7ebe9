import type { Crawler } from "../crawler/run.ts";
import { keepSettingsOf } from "../crawler/settings.ts";
import { createSources } from "../crawler/sources/index.ts";
import type { Sources } from "../crawler/sources/source.ts";
import type { CoreParts } from "./app.ts";
import { SECOND } from "./domain/time.ts";
import type { CodeHost } from "./ports/code-host.ts";
import type { Ports } from "./ports/ports.ts";

/** Well within a proxy's usual minute. What is left then goes to the crawl queue. */
const CRAWL_TIMEOUT = 25 * SECOND;

export type Crawlers = (ports: Ports) => Crawler;

/** The crawler over a partition's ports, for someone who waits. */
export function crawlersOf({ adapters, settings }: CoreParts): Crawlers {
  // With connections of their own, so that a person never waits behind a sweep's requests.
  let sources: Sources | undefined;
  return (ports) => {
    sources ??= createSources(settings, ports.log);
    return {
      sources,
      options: keepSettingsOf(settings),
      // Crawls over the same ports take turns, and a request must not wait for one that ended with another request.
      get ports(): Ports {
        return adapters.isolatesRequests ? { ...ports } : ports;
      },
    };
  };
}

/** The same as a code host. The crawler's code is loaded only when one is opened. */
export function codeHosts(parts: CoreParts): (ports: Ports) => Promise<CodeHost> {
  const crawlerOver = crawlersOf(parts);
  return async (ports) => {
    const { createCodeHost } = await import("../crawler/code-host.ts");
    return createCodeHost(crawlerOver(ports), { crawlTimeout: parts.adapters.isCommand ? Infinity : CRAWL_TIMEOUT });
  };
}
