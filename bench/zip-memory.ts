import { createHash, randomBytes } from "node:crypto";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ZipWriter } from "@zip.js/zip.js";
import { formatChecksums } from "../registry/domain/checksums.ts";
import { folderWith } from "../testkit/files.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { runCrawl } from "./crawl-run.ts";
import { type Figure, rounded } from "./figures.ts";

const MEGABYTES = [1, 100, 500] as const;

/** Writes a deflated zip of about this size, whose one file is twice as large. Returns its checksum. */
async function writeZip(path: string, megabytes: number): Promise<string> {
  const piece = Buffer.concat([randomBytes(1e6), Buffer.alloc(1e6)]);
  const content = Readable.toWeb(Readable.from(Array(megabytes).fill(piece))) as ReadableStream;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const zip = new ZipWriter(writable, { useWebWorkers: false });
  const hash = createHash("sha256");
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of readable) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await Promise.all([
    pipeline(hashed, createWriteStream(path)),
    zip.add("terraform-provider-widget_v1.0.0", content).then(() => zip.close()),
  ]);
  return hash.digest("hex");
}

/** The peak memory of a crawl that downloads, unpacks, hashes and keeps one zip. */
export async function measureZipMemory(github: GitHub, folder: string): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const megabytes of MEGABYTES) {
    const owner = `size${megabytes}`;
    const [data, path] = [join(folder, owner), join(folder, `${owner}.zip`)];
    const filename = "terraform-provider-widget_1.0.0_linux_amd64.zip";
    const checksums = formatChecksums([{ filename, shasum: await writeZip(path, megabytes) }]);
    const assets = { [filename]: { path }, "terraform-provider-widget_1.0.0_SHA256SUMS": checksums };
    github.createRepo(`${owner}/terraform-provider-widget`).release("v1.0.0", assets, { digests: false });
    folderWith({ [`providers/s/${owner}/widget.json`]: { versions: [] } }, data);
    const crawl = await runCrawl(github, data, "--keep-archives");
    if (crawl.summary.added !== 1) throw new Error(`The zip of ${megabytes} MB was not listed.`);
    figures.push({
      measure: `Peak memory for a zip of ${rounded(megabytes)} MB, MB`,
      value: crawl.megabytes,
      atMost: 300,
      from: `${rounded(crawl.seconds)} s`,
    });
  }
  return figures;
}
