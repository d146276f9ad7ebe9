import type { CoreParts } from "./app.ts";
import { type Crawlers, crawlersOf } from "./crawling.ts";
import { formatAddress } from "./domain/address.ts";
import { RegistryError } from "./domain/errors.ts";
import { collectionsOf, type Fetchers, holdingsOf } from "./repair/collections.ts";
import { usableCountersigner } from "./repair/signing-key.ts";
import { WORK_PER_INVOCATION } from "./repair/verify-in-parts.ts";
import type { Verifier } from "./repair/verify-on-request.ts";

/** For an operator, the code host is asked at once, and every file that the tree names is expected. */
function operatorFetchers(crawlerOver: Crawlers, actor: string, signal = new AbortController().signal): Fetchers {
  return {
    expectsAll: true,
    async copy({ ports }, address, wished) {
      const [{ crawlPackage }, { startRun }] = [
        await import("../crawler/crawl-package.ts"),
        await import("../crawler/run.ts"),
      ];
      const crawler = crawlerOver(ports);
      const run = await startRun({ ...crawler, options: { ...crawler.options, actor } }, signal);
      const { error } = await crawlPackage(run, address, { wished });
      if (error) throw error;
    },
    async readDocs(partition, address, version) {
      const { fetchDocs } = await import("../crawler/docs/fetch-docs.ts");
      const key = { address: formatAddress(address), version };
      const record = await fetchDocs(partition, crawlerOver(partition.ports).sources, key, signal);
      if (record?.problem) throw new RegistryError("not-found", `The docs of ${version}: ${record.problem}`);
    },
  };
}

/** A key that is not made yet can sign. */
async function checkSigningKey({ adapters, settings }: CoreParts, repairs: boolean): Promise<void> {
  const stored = settings.signingKey ? undefined : await adapters.signingKey.read();
  if (!settings.signingKey && (!stored || (await usableCountersigner(stored.bytes)))) return;
  if (stored && !repairs) throw new Error("The registry's signing key is damaged. `verify --repair` makes a new one.");
  await adapters.openCountersigner();
}

export function verifierOf(parts: CoreParts): Verifier {
  const { isCommand, limitsRequests, lacksEngine, stopping: signal } = parts.adapters;
  const [crawlerOver, engine] = [crawlersOf(parts), lacksEngine ? undefined : parts.engine];
  return {
    collections: async (actor) =>
      collectionsOf(
        await holdingsOf({ ...parts, engine }, await parts.partitions.private()),
        operatorFetchers(crawlerOver, actor, signal),
      ),
    checkSigningKey: (repairs) => checkSigningKey(parts, repairs),
    ports: parts.partitions.public.ports,
    isCommand,
    mostWork: limitsRequests ? WORK_PER_INVOCATION : undefined,
    signal,
  };
}
