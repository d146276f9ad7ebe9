import { hexToUint8Array, uint8ArrayToHex } from "uint8array-extras";
import { type Bytes, encodeText, hmacKey } from "../domain/bytes.ts";
import { MINUTE, SECOND } from "../domain/time.ts";
import type { Partition } from "../ports/partition.ts";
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

const LINK_FIELDS = new Set(["location", "download_url", "shasums_url", "shasums_signature_url", "url"]);

/** Signs the links in an answer that lead to this registry. A signature counts only on a route that serves a file. */
export async function withSignedLinks(answer: Response, signer: UrlSigner, partition: Partition): Promise<Response> {
  const { baseUrl } = partition.catalog();

  async function signed(link: string): Promise<string> {
    if (!link.startsWith(`${baseUrl}/v1/`) || link.includes("?")) return link;
    // After `//` comes a folder within a module's archive, which the client cuts off before it asks.
    const [path = ""] = link.slice(baseUrl.length).split("//");
    return `${link}?${await signer.sign(partition.ports.isPrivate ? "private" : "public", path)}`;
  }

  async function signFields(value: unknown): Promise<void> {
    if (typeof value !== "object" || value === null) return;
    for (const [field, child] of Object.entries(value)) {
      if (typeof child !== "string") await signFields(child);
      else if (LINK_FIELDS.has(field)) Object.assign(value, { [field]: await signed(child) });
    }
  }

  const { status } = answer;
  const headers = new Headers(answer.headers);
  const document = status === 200 ? ((await answer.json()) as { location?: string }) : undefined;
  await signFields(document);
  const location = headers.get("x-terraform-get");
  if (location) headers.set("x-terraform-get", document?.location ?? (await signed(location)));
  return new Response(document && JSON.stringify(document), { status, headers });
}
