import { createRegistry } from "../../registry/app.ts";
import type { RegistrySettings } from "../../registry/settings.ts";
import { remarkOn } from "../current-index.ts";
import { output } from "../output.ts";
import { runJobs } from "../run-jobs.ts";
import { interruptSignal } from "../signals.ts";
import { openWorkspace } from "../workspace.ts";
import { openAdapters } from "./adapters.ts";
import { greet } from "./greeting.ts";
import { serverJobs } from "./jobs.ts";
import { listen } from "./listen.ts";
import { requestListener } from "./request-listener.ts";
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
  const server = await listen(settings, requestListener(registry));
  try {
    greet(server.url, settings.publicUrl);
    const totals = await (await adapters.public.liveIndex.ready(signal)).totals();
    const counts = `${totals.providers} providers and ${totals.modules} modules`;
    output.info(`Ready, with ${counts}.${remarkOn(totals, workspace)}`, { ...totals });
    await runJobs([...(await serverJobs(registry, adapters.sizeWatch)), ...server.jobs], output, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await server.drain();
  }
}
