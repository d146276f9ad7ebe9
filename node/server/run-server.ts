import { compact } from "es-toolkit";
import { createRegistry, type Registry } from "../../registry/app.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import type { IndexTotals } from "../../registry/ports/tree-index.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { output } from "../output.ts";
import { describeCounts, packageCounts, remarkOn } from "../package-counts.ts";
import { runJobs } from "../run-jobs.ts";
import { interruptSignal } from "../signals.ts";
import { openWorkspace } from "../workspace.ts";
import { openAccessLog } from "./access-logging.ts";
import { openAdapters } from "./adapters.ts";
import { greet } from "./greeting.ts";
import { serverJobs } from "./jobs.ts";
import { listen } from "./listen.ts";
import { requestListener } from "./request-listener.ts";

/** Trouble with the private partition never stops the public one. */
async function privateTotals({ partitions }: Registry): Promise<IndexTotals | undefined> {
  try {
    return await (await (await partitions.private())?.index())?.totals();
  } catch (error) {
    output.error(`The private packages could not be counted: ${messageOf(error)}`);
    return undefined;
  }
}

/** Requests are answered before the jobs start, and after they end. */
async function saveWhatIsInMemory({ partitions, downloads }: Registry): Promise<void> {
  for (const unsaved of compact([partitions.public.wishes, partitions.openedPrivate?.wishes, downloads]))
    await unsaved.save().catch((error: unknown) => output.error(`${unsaved.job.failure}: ${messageOf(error)}`));
}

/** Serves until SIGTERM or SIGINT, then finishes the requests under way. */
export async function runServer(settings: RegistrySettings): Promise<void> {
  const signal = interruptSignal();
  // It serves on without its log, and says so by its exit status.
  output.isEssential = true;
  using workspace = await openWorkspace(settings);
  await using adapters = await openAdapters(workspace, settings, signal);
  const registry = createRegistry(adapters, settings);
  // A key that was named must work. The registry's own is made when it is first needed.
  if (settings.signingKey) await registry.partitions.public.catalog().countersigner();
  // --private is stored before anything is served.
  await registry.partitions.privacy.read();
  await registry.mirror().recordTokens();
  await using accessLog = await openAccessLog(settings);
  const server = await listen(settings, requestListener(registry, accessLog));
  try {
    greet(server.url, settings.publicUrl);
    const shared = await (await adapters.public.liveIndex.ready(signal)).totals();
    const counts = packageCounts(shared, await privateTotals(registry));
    const closed = registry.partitions.privacy.wasClosed;
    const remarks = (closed ? " The registry is closed." : "") + (await remarkOn(counts, workspace));
    output.info(`Ready, with ${describeCounts(counts)}.${remarks}`, { ...counts, closed });
    // Loaded only now, since it brings in all of `sync`.
    const { publicLeftoversJob } = await import("../public-leftovers.ts");
    const jobs = [...(await serverJobs(registry, adapters.sizeWatch)), ...server.jobs, publicLeftoversJob(workspace)];
    await runJobs(jobs, output, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await server.drain();
    await saveWhatIsInMemory(registry);
  }
}
