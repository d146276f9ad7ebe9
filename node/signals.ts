import { setMaxListeners } from "node:events";

/** Aborts at the first SIGINT or SIGTERM, so that work can stop cleanly. The same signal again ends the process. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => controller.abort());
  // Every background job and every download listens to it.
  setMaxListeners(0, controller.signal);
  return controller.signal;
}
