import { mkdtempSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { type GitHub, startGitHub } from "../testkit/github/index.ts";
import { addRepositories, copyCorpus } from "./corpus.ts";
import { runCrawl } from "./crawl-run.ts";
import { type Figure, rounded } from "./figures.ts";
import { timed } from "./pinned.ts";
import { measureWebhook } from "./webhook.ts";
import { measureEntryMemory, measureZipMemory } from "./zip-memory.ts";

const LS_REMOTE_SAMPLE = 200;

async function measureLsRemote(github: GitHub, names: readonly string[]): Promise<Figure[]> {
  const sample = names.filter((_, at) => at % Math.ceil(names.length / LS_REMOTE_SAMPLE) === 0);
  github.resetRequests();
  // One shell starts them all: this process is large by now, and slow to fork.
  const loop = 'for url; do git ls-remote --tags --refs "$url" || exit; done >/dev/null';
  const urls = sample.map((name) => `${github.url}/${name}`);
  const { seconds } = await timed(["sh", "-c", loop, "sh", ...urls], { GIT_CONFIG_GLOBAL: devNull });
  const scale = names.length / sample.length;
  const from = `${sample.length} of ${rounded(names.length)} repositories, one at a time`;
  return [
    {
      measure: "One `git ls-remote` per repository: requests",
      value: Math.round(github.requests.length * scale),
      from,
    },
    { measure: "One `git ls-remote` per repository: seconds", value: seconds * scale, from },
  ];
}

async function measureQuietSweep(github: GitHub, data: string, corpus: string): Promise<Figure[]> {
  await copyCorpus(corpus, data, github);
  const names = await addRepositories(corpus, github);
  const first = await runCrawl(github, data);
  const quiet = await runCrawl(github, data);
  const { packages, skipped, added, withdrawn, refused, visited } = quiet.summary;
  if (skipped + added + withdrawn + refused > 0) throw new Error(`The sweep was not quiet: ${JSON.stringify(quiet)}`);
  // The stand-in's counts, not the crawler's own.
  const queries = github.requests.filter(({ kind }) => kind === "graphql").length;
  const points = github.requests.reduce((total, request) => total + request.points, 0);
  return [
    {
      measure: "Sweep with nothing new: requests",
      value: github.requests.length,
      atMost: 600,
      from: `${rounded(packages)} packages; ${queries} queries, and ${visited} packages read in full`,
    },
    { measure: "Sweep with nothing new: points", value: points, atMost: 600, from: "GraphQL and REST together" },
    {
      measure: "Sweep with nothing new: seconds",
      value: quiet.seconds,
      from: `${rounded(quiet.cpuSeconds)} s of the crawler's processor time`,
    },
    { measure: "Sweep with nothing new: peak memory, MB", value: quiet.megabytes, atMost: 300, from: "" },
    {
      measure: "First sweep of an imported tree: requests",
      value: first.summary.requests,
      from: `${rounded(first.seconds)} s, ${rounded(first.megabytes)} MB`,
    },
    ...(await measureLsRemote(github, names)),
  ];
}

async function withGitHub(measure: (github: GitHub, folder: string) => Promise<Figure[]>): Promise<Figure[]> {
  const github = await startGitHub({ validate: false });
  const folder = mkdtempSync(join(tmpdir(), "tofu-registry-bench-"));
  try {
    return await measure(github, folder);
  } finally {
    await github.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The crawler against a GitHub on loopback, so no time here includes a network's or GitHub's own delays. */
export async function measureSweep(corpus: string): Promise<Figure[]> {
  return [
    ...(await withGitHub((github, folder) => measureQuietSweep(github, folder, corpus))),
    ...(await withGitHub(measureWebhook)),
    ...(await withGitHub(measureZipMemory)),
    ...(await withGitHub(measureEntryMemory)),
  ];
}
