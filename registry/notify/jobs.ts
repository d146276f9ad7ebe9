import { messageOf } from "../domain/errors.ts";
import { SECOND, sleep } from "../domain/time.ts";
import type { BackgroundJob } from "../ports/background-job.ts";
import type { LogName } from "../ports/notification-stores.ts";
import { collect } from "./collect.ts";
import { deliver, upcoming } from "./deliver.ts";
import type { NotifyPorts } from "./notify-ports.ts";

const LOOK_EVERY = SECOND / 2;
const REST_AFTER_FAILURE = 5 * SECOND;

function collectingJob(ports: NotifyPorts, log: LogName): BackgroundJob {
  return {
    failure: `Notifications could not be made from the ${log} audit log`,
    restAfterFailure: REST_AFTER_FAILURE,
    step: async () => ((await ports.store.receivers()).length > 0 && (await collect(ports, log)) ? 0 : LOOK_EVERY),
  };
}

/** Each receiver is sent to on its own, so that none waits for another. */
function sendingJob(ports: NotifyPorts): BackgroundJob {
  const failure = "Notifications could not be sent";
  const underWay = new Map<string, Promise<void>>();

  async function sendTo(receiver: string, signal: AbortSignal): Promise<void> {
    try {
      await deliver(ports, receiver, signal);
    } catch (error) {
      if (!signal.aborted) ports.log.error(`${failure}: ${messageOf(error)}`);
      await sleep(REST_AFTER_FAILURE, signal).catch(() => undefined);
    }
    underWay.delete(receiver);
  }

  return {
    failure,
    restAfterFailure: REST_AFTER_FAILURE,
    async step(signal) {
      try {
        do {
          for (const { receiver, wait } of await upcoming(ports))
            if (wait === 0 && !underWay.has(receiver)) underWay.set(receiver, sendTo(receiver, signal));
          await sleep(LOOK_EVERY, signal);
        } while (underWay.size > 0);
        return 0;
      } finally {
        // The signal ends their requests at once, and each releases its receiver before the state is closed.
        if (signal.aborted) await Promise.all(underWay.values());
      }
    },
  };
}

/** What a server that keeps running does. */
export function notifyJobs(ports: NotifyPorts): BackgroundJob[] {
  return [collectingJob(ports, "public"), collectingJob(ports, "private"), sendingJob(ports)];
}
