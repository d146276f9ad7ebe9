import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { streamFrom } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { UPLOAD_SCHEME } from "../domain/package-schema.ts";
import type { ProviderUpload } from "../domain/publication.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { Hasher } from "../ports/runtime.ts";
import type { Uploads } from "../ports/uploads.ts";

export class MissingPart extends Error {}

/** One provider's parts, by their SHA-256. No other can use them, or learn that they are there. */
export class UploadedParts {
  constructor(
    private readonly uploads: Uploads,
    private readonly hasher: Hasher,
    private readonly address: ProviderAddress,
  ) {}

  async receive(sha256: string, content: ReadableStream<Uint8Array>, size: number): Promise<void> {
    const hash = this.hasher.startSha256();
    async function* verified(): AsyncGenerator<Uint8Array> {
      // The last chunk is delayed, or a store that knows the length would finish before the check.
      let previous: Uint8Array | undefined;
      for await (const chunk of content) {
        hash.update(chunk);
        if (previous) yield previous;
        previous = chunk;
      }
      const actual = hash.hex();
      if (actual !== sha256)
        throw new RegistryError("invalid-file", `The part has the SHA-256 ${actual}, not ${sha256}. Send it again.`);
      if (previous) yield previous;
    }
    await this.uploads.put(this.#keyOf(sha256), streamFrom(verified()), size);
  }

  /** A file for the gate. Reading it throws MissingPart unless `missing` is empty. */
  async assemble({ name, parts }: ProviderUpload["files"][number]): Promise<ReleaseAsset & { missing: string[] }> {
    const missing: string[] = [];
    let size = 0;
    for (const part of parts) {
      const partSize = await this.uploads.sizeOf(this.#keyOf(part));
      if (partSize === undefined) missing.push(part);
      size += partSize ?? 0;
    }
    const read: ReleaseAsset["read"] = async (consume) => {
      if (missing.length > 0) throw new MissingPart();
      return consume(streamFrom(this.#joined(parts)));
    };
    return { name, url: UPLOAD_SCHEME + name, size, missing, read };
  }

  remove(parts: readonly string[]): Promise<void> {
    return this.uploads.remove(parts.map((part) => this.#keyOf(part)));
  }

  async *#joined(parts: readonly string[]): AsyncGenerator<Uint8Array> {
    for (const part of parts) {
      const content = await this.uploads.open(this.#keyOf(part));
      if (!content) throw new MissingPart();
      yield* content;
    }
  }

  #keyOf(sha256: string): string {
    return this.hasher.sha256(`${formatAddress(this.address)}/${sha256}`);
  }
}
