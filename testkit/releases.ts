import { type Zippable, zipSync } from "fflate";
import { sha256 } from "./sha256.ts";

export type ZipEntry = Uint8Array | string | { content: Uint8Array | string; mode: number };

export interface ProviderAssetOptions {
  /** The repository's name, "terraform-provider-x". */
  repository: string;
  version: string;
  platforms?: string[];
  /** Default: a few bytes that differ by repository, version and platform. */
  binary?: Uint8Array;
  binaryName?: string;
  /** What each zip holds beside the binary. */
  files?: Record<string, ZipEntry>;
  /** Null leaves the manifest out. */
  protocols?: string[] | null;
  signer?: { sign(data: Uint8Array): Uint8Array };
  /** Applied before signing. */
  editChecksums?: (text: string) => string;
}

const UNIX = 3;
const REGULAR_FILE = 0o100000;
// Zip files hold local time, so only a local date gives the same bytes in every time zone.
const MODIFIED = new Date(2020, 0, 1, 12);

const bytesOf = (content: Uint8Array | string) => (typeof content === "string" ? Buffer.from(content) : content);

/** The same files always give the same bytes. Unless they say otherwise, a provider has mode 755 and others 644. */
export function zipOf(files: Record<string, ZipEntry>): Uint8Array {
  const entries: Zippable = {};
  for (const [name, entry] of Object.entries(files)) {
    const usual = {
      content: entry as Uint8Array | string,
      mode: name.startsWith("terraform-provider-") ? 0o755 : 0o644,
    };
    const { content, mode } = typeof entry === "object" && "mode" in entry ? entry : usual;
    entries[name] = [bytesOf(content), { os: UNIX, attrs: ((mode > 0o7777 ? mode : REGULAR_FILE | mode) << 16) >>> 0 }];
  }
  return zipSync(entries, { mtime: MODIFIED, level: 1 });
}

/** The files that GoReleaser attaches to a provider's release, by name. */
export function providerAssets(options: ProviderAssetOptions): Record<string, Uint8Array> {
  const { repository, binary, signer, editChecksums = (text) => text } = options;
  const { platforms = ["linux_amd64", "linux_arm64", "darwin_arm64"], protocols = ["5.0"] } = options;
  const version = options.version.replace(/^v/, "");
  const prefix = `${repository}_${version}`;
  const assets: Record<string, Uint8Array> = {};

  const zipBinary = (content: Uint8Array | string) =>
    zipOf({ [options.binaryName ?? `${repository}_v${version}`]: { content, mode: 0o755 }, ...options.files });
  // A real binary is slow to compress, so all platforms share one zip of it.
  const sharedZip = binary && zipBinary(binary);
  for (const platform of platforms) {
    assets[`${prefix}_${platform}.zip`] = sharedZip ?? zipBinary(`${repository} ${version} ${platform}\n`);
  }
  if (protocols) {
    const manifest = { version: 1, metadata: { protocol_versions: protocols } };
    assets[`${prefix}_manifest.json`] = bytesOf(`${JSON.stringify(manifest, null, 2)}\n`);
  }

  const lines = Object.entries(assets)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, content]) => `${sha256(content)}  ${name}\n`);
  const checksums = bytesOf(editChecksums(lines.join("")));
  assets[`${prefix}_SHA256SUMS`] = checksums;
  if (signer) assets[`${prefix}_SHA256SUMS.sig`] = signer.sign(checksums);
  return assets;
}
