import { encodeText } from "../domain/bytes.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";

// Each package in an upstream's tree records whether it was fetched with a token. Earlier releases did not record that,
// so their packages count as fetched with one once their upstream has been served with a token.

const UPSTREAM_PATH = "upstream.json";

export async function recordToken({ records }: UpstreamStore): Promise<void> {
  if (!(await records.read(UPSTREAM_PATH)))
    await records.write(UPSTREAM_PATH, encodeText('{\n  "had_token": true\n}\n'), undefined);
}

/** `file` is the package's JSON. */
export async function wasFetchedWithToken(store: UpstreamStore, file: Record<string, unknown>): Promise<boolean> {
  if (file.needs_token !== undefined) return file.needs_token !== false;
  return store.needsToken === true || (await store.records.read(UPSTREAM_PATH)) !== undefined;
}
