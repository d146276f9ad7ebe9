import pTimeout from "p-timeout";

/** Callers that want the same thing at the same time share one run of the work. */
export class SingleFlight {
  readonly #running = new Map<string, Promise<unknown>>();

  run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const flight = this.#running.get(key) ?? work().finally(() => this.#running.delete(key));
    this.#running.set(key, flight);
    return flight as Promise<T>;
  }
}

/** The result, or undefined if it takes too long. The work goes on. */
export function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  return pTimeout(work, { milliseconds, message: false });
}
