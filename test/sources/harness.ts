import { onTestFinished, vi } from "vitest";
import { watchRepository } from "../../crawler/add-repository.ts";
import { parseRepository } from "../../crawler/naming.ts";
import { startRun } from "../../crawler/run.ts";
import type { WatchOptions } from "../../registry/ports/code-host.ts";
import { createHarness } from "../crawler/harness.ts";

export const WEBHOOK_SECRET = "the webhook's secret";

export interface SentRequest {
  url: string;
  headers: Record<string, string>;
  body?: string;
}

/** A crawler in this process, with one host of --forge beside the default GitHub. */
export async function crawlerFor(
  kind: string,
  { url, token }: { url: string; token?: string },
  { keepArchives = false, isPrivate = false } = {},
) {
  const env = {
    TOFU_REGISTRY_FORGE: `${kind}=${url}`,
    TOFU_REGISTRY_FORGE_TOKENS: token && `${new URL(url).host}=${token}`,
    TOFU_REGISTRY_WEBHOOK_SECRET: WEBHOOK_SECRET,
  };
  const h = await createHarness({ env, keepArchives, validate: false });
  Object.assign(h.ports, { isPrivate });
  return {
    ...h,
    /** `path` follows the host's URL, unless it is a URL itself. */
    async add(path: string, options?: WatchOptions) {
      const name = parseRepository(h.crawler.sources, path.includes("://") ? path : `${url}/${path}`);
      return watchRepository(await startRun(h.crawler), name, options);
    },
  };
}

/** Records what this process sends from now on. `answer` may reply in the host's place. */
export function watchRequests(answer?: (request: SentRequest) => Response | undefined): SentRequest[] {
  const [sent, realFetch] = [[] as SentRequest[], globalThis.fetch];
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (input, init) => {
    const headers = Object.fromEntries(new Headers(init?.headers));
    const request = { url: String(input), headers, body: init?.body as string | undefined };
    sent.push(request);
    return answer?.(request) ?? realFetch(input, init);
  });
  onTestFinished(() => spy.mockRestore());
  return sent;
}

export const moduleFiles = (text: string) => ({ "main.tf": `# ${text}\n` });
