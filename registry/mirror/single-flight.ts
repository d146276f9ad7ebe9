/** Callers that want the same thing at the same time share one run of the work. */
export class SingleFlight {
  readonly #running = new Map<string, Promise<unknown>>();

  run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const flight = this.#running.get(key) ?? work().finally(() => this.#running.delete(key));
    this.#running.set(key, flight);
    return flight as Promise<T>;
  }
}
