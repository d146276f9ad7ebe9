import type { CodeHost } from "../registry/ports/code-host.ts";
import type { Ports } from "../registry/ports/ports.ts";
import type { GitHubOptions } from "./workspace.ts";

/** Loads the crawler, which most commands start without. */
export async function openCodeHost(ports: Ports, flags: GitHubOptions): Promise<CodeHost> {
  const { createCrawler } = await import("./crawling.ts");
  const { createCodeHost } = await import("../crawler/code-host.ts");
  return createCodeHost(createCrawler(ports, flags));
}
