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
export async function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), milliseconds);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}
