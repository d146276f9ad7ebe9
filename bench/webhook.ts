import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { folderWith } from "../testkit/files.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { cleanUpGpg, createSigner } from "../testkit/gpg.ts";
import { launch } from "../testkit/processes.ts";
import { PROGRAM, urlWhenReady } from "../testkit/program.ts";
import { providerAssets } from "../testkit/releases.ts";
import { environmentFor } from "./crawl-run.ts";
import { type Figure, median, rounded } from "./figures.ts";

const SECRET = "benchmark";
const ROUNDS = 5;
const ZIP_MEGABYTES = 5;
const PLATFORMS = ["darwin", "freebsd", "linux", "windows"].flatMap((os) =>
  ["amd64", "arm64"].map((arch) => `${os}_${arch}`),
);
const GIVE_UP_AFTER = 60_000;

/** The time from a signed release's assets being complete to its version being served. */
export async function measureWebhook(github: GitHub, data: string): Promise<Figure[]> {
  const signer = createSigner();
  const repo = github.createRepo("acme/terraform-provider-widget");
  folderWith(
    { "providers/a/acme/widget.json": { versions: [] }, "keys/a/acme/provider.asc": signer.publicKey() },
    data,
  );
  const env = { ...environmentFor(github), TOFU_REGISTRY_WEBHOOK_SECRET: SECRET };
  const server = launch(process.execPath, [PROGRAM, "serve", "--data", data, "--port", "0"], { env });
  try {
    const url = await urlWhenReady(server);

    async function latency(version: string, assetsComeLate: boolean): Promise<number> {
      const binary = randomBytes(ZIP_MEGABYTES * 1e6);
      const assets = providerAssets({ repository: repo.name, version, platforms: PLATFORMS, binary, signer });
      const release = repo.release(`v${version}`);
      const announce = (): Promise<Response> => github.sendWebhook(`${url}/webhooks/github`, SECRET, "release", repo);
      if (assetsComeLate) {
        await announce();
        // The uploads end at another point between two of the crawler's looks each time.
        await setTimeout(1000 + 2000 * Math.random());
      }
      for (const [name, content] of Object.entries(assets)) release.upload(name, content);
      const start = performance.now();
      if (!assetsComeLate) await announce();
      while (!(await (await fetch(`${url}/v1/providers/acme/widget/versions`)).text()).includes(`"${version}"`)) {
        if (performance.now() - start > GIVE_UP_AFTER) throw new Error(`Version ${version} was never listed.`);
        await setTimeout(25);
      }
      return (performance.now() - start) / 1000;
    }

    const figures: Figure[] = [];
    for (const [major, when] of ["after the assets", "before the assets"].entries()) {
      const seconds: number[] = [];
      for (let round = 0; round < ROUNDS; round++) seconds.push(await latency(`${major + 1}.${round}.0`, major === 1));
      figures.push({
        measure: `Assets complete to listed, webhook ${when}: seconds`,
        value: Math.max(...seconds),
        atMost: 5,
        from: `worst of ${ROUNDS}, median ${rounded(median(seconds))}; ${PLATFORMS.length} zips of ${ZIP_MEGABYTES} MB`,
      });
    }
    return figures;
  } finally {
    await server.stop();
    cleanUpGpg();
  }
}
