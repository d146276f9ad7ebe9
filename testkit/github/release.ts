import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, statSync } from "node:fs";
import { laterThan, type Seconds, secondsOf } from "../git/time.ts";

export type AssetContent = Uint8Array | string | { path: string };

export interface Asset {
  id: number;
  name: string;
  size: number;
  state: "uploaded" | "open";
  digest: string | null;
  updatedAt: Seconds;
  content?: Uint8Array | { path: string };
}

export interface ReleaseRecord {
  id: number;
  tag: string;
  draft: boolean;
  prerelease: boolean;
  createdAt: Seconds;
  updatedAt: Seconds;
  publishedAt: Seconds | null;
  assets: Asset[];
}

export interface ReleaseOptions {
  draft?: boolean;
  prerelease?: boolean;
  /** False makes every asset's digest null, as on older releases. */
  digests?: boolean;
  publishedAt?: Date;
}

interface ReleaseHost {
  nextId(): number;
  onPublish(): void;
  onDelete(): void;
}

export class Release implements ReleaseRecord {
  readonly id: number;
  readonly tag: string;
  readonly createdAt: Seconds;
  draft: boolean;
  prerelease: boolean;
  updatedAt: Seconds;
  publishedAt: Seconds | null;
  assets: Asset[];
  readonly #host: ReleaseHost;
  readonly #digests: boolean;
  #lastUpload: Seconds;

  constructor(host: ReleaseHost, tag: string, assets: Record<string, AssetContent>, options: ReleaseOptions) {
    this.#host = host;
    this.#digests = options.digests ?? true;
    this.id = host.nextId();
    this.tag = tag;
    this.draft = options.draft ?? false;
    this.prerelease = options.prerelease ?? false;
    this.createdAt = secondsOf(options.publishedAt);
    this.updatedAt = this.createdAt;
    this.#lastUpload = this.createdAt;
    this.publishedAt = this.draft ? null : this.createdAt;
    this.assets = Object.entries(assets).map(([name, content]) => this.#newAsset(name, content, "uploaded"));
  }

  /** Leaves the release's own `updatedAt` alone: GitHub does not promise that an upload moves it. */
  upload(name: string, content: AssetContent, { state = "uploaded" }: { state?: Asset["state"] } = {}): Asset {
    const replaces = this.assets.some((asset) => asset.name === name);
    this.#lastUpload = replaces ? laterThan(this.#lastUpload) : Math.max(secondsOf(), this.#lastUpload);
    const asset = this.#newAsset(name, content, state);
    this.remove(name);
    this.assets.push(asset);
    return asset;
  }

  remove(name: string): void {
    this.assets = this.assets.filter((asset) => asset.name !== name);
  }

  publish(): void {
    this.draft = false;
    this.publishedAt = secondsOf();
    this.updatedAt = laterThan(this.updatedAt);
    this.#host.onPublish();
  }

  delete(): void {
    this.#host.onDelete();
  }

  #newAsset(name: string, given: AssetContent, state: Asset["state"]): Asset {
    const content = typeof given === "string" ? Buffer.from(given) : given;
    return {
      id: this.#host.nextId(),
      name,
      state,
      content,
      size: "path" in content ? statSync(content.path).size : content.length,
      digest: this.#digests && state === "uploaded" ? `sha256:${sha256(content)}` : null,
      updatedAt: this.#lastUpload,
    };
  }
}

function sha256(content: Uint8Array | { path: string }): string {
  const hash = createHash("sha256");
  if (!("path" in content)) return hash.update(content).digest("hex");
  const file = openSync(content.path, "r");
  try {
    const chunk = Buffer.allocUnsafe(1 << 20);
    for (let read = readSync(file, chunk); read > 0; read = readSync(file, chunk)) hash.update(chunk.subarray(0, read));
  } finally {
    closeSync(file);
  }
  return hash.digest("hex");
}
