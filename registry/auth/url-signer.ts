import { hexToUint8Array, uint8ArrayToHex } from "uint8array-extras";
import { type Bytes, encodeText, hmacKey } from "../domain/bytes.ts";
import { MINUTE, SECOND } from "../domain/time.ts";
import type { AccessPorts } from "./access-ports.ts";

/** A download only has to start within this time. */
export const LINK_LIFETIME = 15 * MINUTE;

export type PartitionName = "public" | "private";

/** A proxy may escape the path anew, as nginx does, and so `+` and `%2B` must be signed alike. */
function signedText(partition: PartitionName, expires: number | string, path: string): Bytes {
  const plain = path.replace(/%(2B|40|7E)/gi, (escaped) => decodeURIComponent(escaped));
  return encodeText(`${partition}\n${expires}\n${plain}`);
}

/** Clients send no token for files, so the URL carries the permission: for one path, in one partition, for a while. */
export class UrlSigner {
  #key: CryptoKey | undefined;

  constructor(private readonly ports: Pick<AccessPorts, "store" | "clock">) {}

  /** The query to add. Clients re-sort and re-encode it, so its values are plain and its order is not signed. */
  async sign(partition: PartitionName, path: string): Promise<string> {
    const expires = Math.floor((this.ports.clock.now() + LINK_LIFETIME) / SECOND);
    const mac = await crypto.subtle.sign("HMAC", await this.#open(), signedText(partition, expires, path));
    return `expires=${expires}&signature=${uint8ArrayToHex(mac)}`;
  }

  /** Undefined unless this registry signed it. */
  async verify(path: string, query: URLSearchParams): Promise<PartitionName | "expired" | undefined> {
    const [expires, signature] = [query.get("expires") ?? "", query.get("signature") ?? ""];
    if (!/^\d{1,12}$/.test(expires) || !/^[0-9a-f]{64}$/.test(signature)) return undefined;
    for (const partition of ["private", "public"] as const) {
      const signed = signedText(partition, expires, path);
      if (!(await crypto.subtle.verify("HMAC", await this.#open(), hexToUint8Array(signature), signed))) continue;
      return Number(expires) * SECOND > this.ports.clock.now() ? partition : "expired";
    }
    return undefined;
  }

  async #open(): Promise<CryptoKey> {
    this.#key ??= await hmacKey(
      await this.ports.store.secret("url-signing", crypto.randomUUID() + crypto.randomUUID()),
    );
    return this.#key;
  }
}
