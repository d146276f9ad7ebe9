import { encodeText } from "../domain/bytes.ts";
import { DEFAULT_REGISTRIES } from "../domain/host.ts";
import { keptHashesIn } from "../domain/kept-files.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";

// Each package in an upstream's tree records whether it was fetched with a token. Earlier releases did not record that,
// so their packages count as fetched with one once their upstream has been served with a token, or if they were
// imported under a host other than the public registries'.

const UPSTREAM_PATH = "upstream.json";

export async function recordToken({ records }: UpstreamStore): Promise<void> {
  if (!(await records.read(UPSTREAM_PATH)))
    await records.write(UPSTREAM_PATH, encodeText('{\n  "had_token": true\n}\n'), undefined);
}

/** Only an import stores archives for good. */
export async function wasImported({ permanent }: UpstreamStore, file: Record<string, unknown>): Promise<boolean> {
  const archives = JSON.stringify(file.versions ?? [], (field, value) => (/^kept_/.test(field) ? undefined : value));
  for (const hash of keptHashesIn(encodeText(archives))) if ((await permanent.sizeOf(hash)) !== undefined) return true;
  return false;
}

/** `file` is the package's JSON. */
export async function wasFetchedWithToken(store: UpstreamStore, file: Record<string, unknown>): Promise<boolean> {
  if (file.needs_token !== undefined) return file.needs_token !== false;
  if (store.needsToken === true || (await store.records.read(UPSTREAM_PATH))) return true;
  return store.needsToken === undefined && !DEFAULT_REGISTRIES.includes(store.host) && wasImported(store, file);
}
