import { open } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { formatAddress, type ModuleAddress, type ProviderAddress } from "../../registry/domain/address.ts";
import { type Bytes, encodeText, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { parseJson } from "../../registry/domain/json-file.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { type Publication, publicationSchema } from "../../registry/domain/publication.ts";
import { SECOND, sleep } from "../../registry/domain/time.ts";
import { isSafeUrl } from "../../registry/domain/urls.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import type { ReleaseAsset } from "../../registry/verify/release.ts";
import { createClientFetch } from "../net/client-fetch.ts";
import { networkFault } from "../net/network-faults.ts";
import { output } from "../output.ts";
import { publisherToken, type TokenSource } from "./publisher-token.ts";

const PART_BYTES = 16 * MIB;
const ATTEMPTS = 4;
/** The small files, the zips, the verdict, and spares in case a concurrent upload used up the parts. */
const ROUNDS = 6;
const PASSING_TROUBLE = [429, 502, 503, 504];

async function readPart({ url, size = 0 }: ReleaseAsset, offset: number): Promise<Bytes> {
  const handle = await open(fileURLToPath(url));
  try {
    const bytes = new Uint8Array(Math.min(PART_BYTES, size - offset));
    return bytes.subarray(0, (await handle.read(bytes, 0, bytes.length, offset)).bytesRead);
  } finally {
    await handle.close();
  }
}

/** The client of the publishing API. Every request is safe to repeat. */
export class Publisher {
  readonly #registry: string;
  readonly #source: string | undefined;
  readonly #fetch = createClientFetch(process.env.NODE_EXTRA_CA_CERTS);
  readonly #tokens: TokenSource;

  constructor(registry: string, source: string | undefined) {
    this.#registry = registry;
    this.#source = source;
    this.#tokens = publisherToken(this.#fetch, registry);
    if (!isSafeUrl(registry)) output.warn("The token is sent unencrypted. Use https.");
  }

  module(address: ModuleAddress, version: string, archive: Bytes, root: string): Promise<Publication> {
    return this.#publish(
      `modules/${formatAddress(address)}/${version}`,
      archive,
      "application/gzip",
      root ? { root } : {},
    );
  }

  async provider(
    address: ProviderAddress,
    version: string,
    assets: ReleaseAsset[],
    progress: Progress,
  ): Promise<Publication> {
    const readers = new Map<string, () => Promise<Bytes>>();
    const files = [];
    for (const asset of assets) {
      const parts: string[] = [];
      for (let offset = 0; offset === 0 || offset < (asset.size ?? 0); offset += PART_BYTES) {
        const sha256 = nodeHasher.sha256(await readPart(asset, offset));
        readers.set(sha256, () => readPart(asset, offset));
        parts.push(sha256);
      }
      files.push({ name: asset.name, parts });
    }
    const list = encodeText(JSON.stringify({ files }));
    let sent = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const publication = await this.#publish(
        `providers/${formatAddress(address)}/${version}`,
        list,
        "application/json",
      );
      if (publication.outcome !== "incomplete") return publication;
      for (const [sha256, read] of readers) {
        if (!publication.missing?.includes(sha256)) continue;
        const { response, json } = await this.#put(
          `providers/${formatAddress(address)}/parts/${sha256}`,
          await read(),
          "application/octet-stream",
        );
        if (response.status !== 204) throw this.#failure(response, json);
        progress(Math.min(++sent, readers.size), readers.size);
      }
    }
    throw new RegistryError(
      "conflict",
      "The registry keeps losing the uploaded parts. If several servers answer at this URL, they must share one state folder.",
    );
  }

  async #publish(path: string, body: Bytes, type: string, query: Record<string, string> = {}): Promise<Publication> {
    const search = new URLSearchParams({ ...query, ...(this.#source && { source: this.#source }) });
    const { response, json } = await this.#put(`${path}?${search}`, body, type);
    const publication = publicationSchema.safeParse(json);
    if (publication.success) return publication.data;
    throw this.#failure(response, json);
  }

  async #put(path: string, body: Bytes, type: string): Promise<{ response: Response; json: unknown }> {
    const url = new URL(`${this.#registry}/api/v1/${path}`);
    for (let attempt = 1; ; attempt++) {
      const headers = { authorization: `Bearer ${await this.#tokens.token()}`, "content-type": type };
      let pause = 2 ** (attempt - 2) * SECOND;
      try {
        const response = await this.#fetch(url, { method: "PUT", headers, body, redirect: "manual" });
        const bytes = response.body ? await readAll(response.body, MIB, "The answer") : new Uint8Array();
        if (attempt === ATTEMPTS || !PASSING_TROUBLE.includes(response.status)) {
          return {
            response,
            json: await Promise.resolve(bytes)
              .then(parseJson)
              .catch(() => undefined),
          };
        }
        pause = Math.min(Number(response.headers.get("retry-after")), 60) * SECOND || pause;
      } catch (error) {
        const { step, detail } = networkFault(error, url);
        if (attempt === ATTEMPTS || step === "tls") throw new RegistryError("upstream-unavailable", detail);
      }
      await sleep(pause);
    }
  }

  #failure({ status, headers }: Response, json: unknown): RegistryError {
    const [said] = [(json as { errors?: unknown } | null)?.errors].flat().filter((text) => typeof text === "string");
    const used = status === 401 || status === 403 ? ` Sent: ${this.#tokens.place}.` : "";
    const guess =
      status === 413
        ? "A proxy in front of it limits requests: allow 64 MiB (in nginx, client_max_body_size 64m)."
        : headers.has("location")
          ? `It redirects to ${headers.get("location")?.split(/\/api\/v1\/|\?/)[0]}. Give the final URL as --registry.`
          : "Check that --registry is the URL of a running tofu-registry, and not of a static copy.";
    return new RegistryError("upstream-unavailable", `${this.#registry} answered ${status}. ${said ?? guess}${used}`);
  }
}
