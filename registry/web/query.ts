export type Values = Record<string, string | number | undefined>;

/** Leaves out the values that are empty. */
export function withQuery(path: string, values: Values = {}): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const keysUrl = (namespace: string, provider?: string): string =>
  withQuery("/submit/keys", { namespace, provider });
