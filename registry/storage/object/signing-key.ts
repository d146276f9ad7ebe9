import { encodeText } from "../../domain/bytes.ts";
import type { ObjectStore } from "../../ports/object-store.ts";
import type { SigningKeyFile } from "../../ports/signing-key-file.ts";
import { damagedKey, SIGNING_KEY } from "./layout.ts";

export function createObjectSigningKey(store: ObjectStore): SigningKeyFile {
  return {
    async read() {
      const stored = await store.get(SIGNING_KEY);
      return stored && { bytes: await stored.bytes(), stamp: stored.etag };
    },
    async write(armoredKey, replaces) {
      if (replaces) await store.put(damagedKey(SIGNING_KEY, Date.now()), replaces.bytes);
      return store.put(SIGNING_KEY, encodeText(armoredKey), { ifMatch: replaces?.stamp ?? null });
    },
  };
}
