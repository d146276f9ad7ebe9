import { decodeText, encodeText } from "../../domain/bytes.ts";
import { generateSigningKey } from "../../domain/pgp/countersigning.ts";
import type { ObjectStore } from "../../ports/object-store.ts";
import { SIGNING_KEY } from "./layout.ts";

/** The registry's armored private key, made on first use. Of two callers that race, one key wins. */
export async function readOrCreateSigningKey(store: ObjectStore): Promise<string> {
  for (;;) {
    const stored = await store.get(SIGNING_KEY);
    if (stored) return decodeText(await stored.bytes());
    await store.put(SIGNING_KEY, encodeText(await generateSigningKey()), { ifMatch: null });
  }
}
