import { countBy } from "es-toolkit";
import { isCrawling, keepSettingsOf } from "../../crawler/settings.ts";
import { createSources } from "../../crawler/sources/index.ts";
import type { Sources } from "../../crawler/sources/source.ts";
import { workThrough } from "../../crawler/work-through.ts";
import { SECOND } from "../../registry/domain/time.ts";
import type { BackgroundJob } from "../../registry/ports/background-job.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import type { RegistrySettings } from "../../registry/settings.ts";

/** Stated in docs/reference/limits.md. One admin's long audits must leave room for the others. */
const AT_ONCE = { all: 12, perActor: 3 };
const CHECK_EVERY = SECOND / 4;

/** Does the crawls that admins ask for. Until there is one, it neither loads the crawler nor asks a code host. */
export function crawlTasksJob(ports: Ports, settings: RegistrySettings): BackgroundJob {
  const { tasks } = ports.crawlStore;
  let sources: Sources | undefined;

  async function due(underWay: string[]): Promise<{ address: string }[]> {
    const open = await tasks.open();
    const running = countBy(
      open.filter(({ id }) => underWay.includes(id)),
      ({ actor }) => actor,
    );
    const next = open.find(({ id, actor }) => !underWay.includes(id) && (running[actor] ?? 0) < AT_ONCE.perActor);
    return next ? [{ address: next.id }] : [];
  }

  async function run(id: string, signal: AbortSignal): Promise<void> {
    const { openLedger, runTask } = await import("../crawling.ts");
    sources ??= createSources(settings, ports.log);
    const scheduler = { ports, sources, options: keepSettingsOf(settings), ledger: await openLedger() };
    const task = await tasks.get(id);
    if (task) await runTask(scheduler, task, { tasks, signal, fulfilsWishes: !isCrawling(settings) });
  }

  return {
    failure: "A crawl that was asked for failed",
    restAfterFailure: SECOND,
    async step(signal) {
      await workThrough(
        AT_ONCE.all,
        async (underWay) => (signal.aborted ? [] : due(underWay)),
        ({ address: id }) => run(id, signal),
      );
      return CHECK_EVERY;
    },
  };
}
