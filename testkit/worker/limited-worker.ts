import { setTimeout } from "node:timers/promises";
import {
  bundleWorker,
  type LocalWorkerOptions,
  startLocalWorker,
  triggerCron,
} from "../../deploy/local-worker/local-worker.ts";
import { offline } from "../processes.ts";

/** On a busy machine a server may close an idle connection just as it is used again. */
export const NO_REUSE = { connection: "close" };

let bundling: Promise<string> | undefined;

export type LimitedWorker = Awaited<ReturnType<typeof startLimitedWorker>>;

/** The Worker under miniflare, held to production's limits, with counts of what it uses. */
export async function startLimitedWorker(variables: Record<string, string>, options: Partial<LocalWorkerOptions> = {}) {
  bundling ??= bundleWorker("testkit/worker/production-limits.ts");
  let output = "";
  const onOutput = (text: string) => {
    output += text;
  };
  const miniflare = startLocalWorker({
    script: await bundling,
    variables: offline(variables),
    port: 0,
    onOutput,
    ...options,
  });
  const { origin: url } = await miniflare.ready;
  const control = async (orders = {}) =>
    (await fetch(`${url}/__limits`, { method: "POST", headers: NO_REUSE, body: JSON.stringify(orders) })).json();

  // workerd can close a connection unanswered while a job keeps it busy. If it has died, the second try fails too.
  const pendingJobs = async (): Promise<number> => (await control().catch(() => control())).pending;

  /** Waits until the queue is empty. */
  async function drained(timeout = 90_000) {
    for (const end = Date.now() + timeout; (await pendingJobs()) > 0; await setTimeout(50)) {
      if (Date.now() > end) throw new Error(`The queue does not drain:\n${output.slice(-3000)}`);
    }
  }

  return {
    url,
    miniflare,
    control,
    drained,
    output: () => output,
    /** A cron run, and all the jobs that follow from it. */
    async cron(time = Date.now(), timeout?: number) {
      await triggerCron(url, time);
      await drained(timeout);
    },
    async stop() {
      const { violations } = await control();
      await miniflare.dispose();
      if (violations.length > 0)
        throw new Error(`Production's limits were passed: ${violations.slice(0, 5).join("; ")}`);
    },
  };
}
