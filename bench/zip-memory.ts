import { createHash, randomBytes } from "node:crypto";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ZipWriter } from "@zip.js/zip.js";
import { formatChecksums } from "../registry/domain/checksums.ts";
import { LIMITS } from "../registry/domain/limits.ts";
import { folderWith } from "../testkit/files.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { launch, type Started } from "../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../testkit/program.ts";
import { zipOf } from "../testkit/releases.ts";
import { sha256 } from "../testkit/sha256.ts";
import { peakMegabytesOf } from "../testkit/usage.ts";
import { runCrawl } from "./crawl-run.ts";
import { type Figure, rounded } from "./figures.ts";
import { timed } from "./pinned.ts";

const MEGABYTES = [1, 100, 500] as const;
const TOKEN = "an-admin-token-for-the-benchmark";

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
    zip.add("terraform-provider-widget_v1.0.0", content, { executable: true }).then(() => zip.close()),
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
    const crawl = await runCrawl(github, data);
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

/** The peak memory of a process that checks a zip with the most entries allowed, by each way that one can arrive. */
export async function measureEntryMemory(github: GitHub, folder: string): Promise<Figure[]> {
  const names = Array.from({ length: LIMITS.archiveEntries - 1 }, (_, at) => `docs/resources/widget_number_${at}.md`);
  const zip = zipOf(Object.fromEntries(["terraform-provider-widget_v1.0.0", ...names].map((name) => [name, name])));
  const filename = "terraform-provider-widget_1.0.0_linux_amd64.zip";
  const checksums = formatChecksums([{ filename, shasum: sha256(zip) }]);
  const assets = { [filename]: zip, "terraform-provider-widget_1.0.0_SHA256SUMS": checksums };
  const figure = (route: string, value: number, seconds: number): Figure => ({
    measure: `Peak memory for a zip of ${rounded(LIMITS.archiveEntries)} entries, ${route}, MB`,
    value,
    atMost: 300,
    from: `${rounded(seconds)} s`,
  });

  github.createRepo("acme/terraform-provider-widget").release("v1.0.0", assets);
  const crawled = folderWith({ "providers/a/acme/widget.json": { versions: [] } }, join(folder, "crawled"));
  const crawl = await runCrawl(github, crawled);
  if (crawl.summary.added !== 1) throw new Error("The zip of many entries was not listed.");

  const env = { TOFU_REGISTRY_ADMIN_TOKEN: TOKEN, TOFU_REGISTRY_TOKEN: TOKEN };
  const servers: Started[] = [];
  async function serve(name: string, ...flags: string[]): Promise<[Started, string]> {
    const data = folderWith({ "providers/.keep": "" }, join(folder, name));
    const server = launch(process.execPath, [PROGRAM, "serve", "--data", data, "--port", "0", ...flags], { env });
    servers.push(server);
    return [server, await urlWhenReady(server)];
  }
  try {
    const [registry, registryUrl] = await serve("uploaded");
    const release = folderWith(assets, join(folder, "release"));
    const publish = [
      PROGRAM,
      "publish",
      "provider",
      release,
      "--namespace",
      "acme",
      "--public",
      "--registry",
      registryUrl,
    ];
    const upload = await timed([process.execPath, ...publish], env);

    const [mirror, mirrorUrl] = await serve("mirrored", "--upstream", `up.example.test=${registryUrl}`);
    const start = performance.now();
    const answer = `${mirrorUrl}/v1/mirror/up.example.test/providers/acme/widget/1.0.0/download/linux/amd64`;
    const { download_url } = await (await fetch(answer)).json();
    const mirrored = await (await fetch(new URL(download_url, answer))).arrayBuffer();
    if (mirrored.byteLength !== zip.length) throw new Error("The zip of many entries was not mirrored.");
    return [
      figure("crawled", crawl.megabytes, crawl.seconds),
      figure("uploaded", peakMegabytesOf(registry), upload.seconds),
      figure("mirrored", peakMegabytesOf(mirror), (performance.now() - start) / 1000),
    ];
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}
