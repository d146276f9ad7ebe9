// Pushes a data tree to the Worker on workerd, pulls it back, and counts what requests and sweeps use.
// See docs/operating/cloudflare.md. Everything runs within production's limits.

import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Address, formatAddress } from "../registry/domain/address.ts";
import { COPIED_ROOTS } from "../registry/domain/copied-paths.ts";
import { MIB } from "../registry/domain/limits.ts";
import { DAY, HOUR } from "../registry/domain/time.ts";
import { addressAt } from "../registry/domain/tree-paths.ts";
import { filesBelow } from "../registry/storage/node/folder-files.ts";
import { folderWith, pathFromCaller } from "../testkit/files.ts";
import { type Repo, startGitHub } from "../testkit/github/index.ts";
import { cleanUpGpg, createSigner } from "../testkit/gpg.ts";
import { launch, outputOf } from "../testkit/processes.ts";
import { PROGRAM } from "../testkit/program.ts";
import { providerAssets } from "../testkit/releases.ts";
import { tableHead, tableLine } from "../testkit/tables.ts";
import { NO_REUSE, startLimitedWorker } from "../testkit/worker/limited-worker.ts";
import { addRepositories } from "./corpus.ts";
import { rounded } from "./figures.ts";
import { watchMemory } from "./worker-memory.ts";

const SAMPLES = 200;
const COLUMNS = ["invocations", "queries", "rowsRead", "rowsWritten", "classA", "classB", "messages", "fetches"];

const [corpus, checker] = process.argv.slice(2).map(pathFromCaller);
if (!corpus || !existsSync(join(corpus, "providers"))) {
  console.error("Usage: npm run bench:worker -- CORPUS [CHECKER]");
  console.error("CORPUS is a data tree, which is not changed. CHECKER is a script that is given the Worker's URL.");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "tofu-registry-bench-"));
const github = await startGitHub({ validate: false });
const secrets = { TOFU_REGISTRY_ADMIN_TOKEN: crypto.randomUUID(), GH_TOKEN: "token" };
const settings = {
  // As the public registry serves them, which is what a checker compares with.
  TOFU_REGISTRY_UNSIGNED: "as-is",
  // Counts are written in batches, so they would fall on whichever request is measured then.
  TOFU_REGISTRY_USAGE_DAYS: "0",
  TOFU_REGISTRY_POLL: "15m",
  TOFU_REGISTRY_WEBHOOK_SECRET: "secret",
  TOFU_REGISTRY_AUDIT_BUDGET: "0",
  TOFU_REGISTRY_DOCS_BUDGET: "0",
};
const worker = await startLimitedWorker(
  { ...secrets, ...settings, ...github.env },
  { folder: join(folder, "worker"), inspectorPort: 0 },
);
const memory = await watchMemory(worker.miniflare);

async function node(...args: string[]): Promise<void> {
  const output = await outputOf(launch(process.execPath, args, { env: secrets }));
  console.error(output.trim().split("\n").at(-1));
}

/** A release whose zips are just small enough for a Worker to hash, and a file in the tree that watches it. */
function addLargeRelease(data: string): Repo {
  const repo = github.createRepo("bench/terraform-provider-large");
  const options = { version: "1.0.0", platforms: ["linux_amd64", "linux_arm64"], binary: randomBytes(60 * MIB) };
  // Served as it is, a release without a signature would not be listed.
  const signer = createSigner();
  repo.release("v1.0.0", providerAssets({ ...options, repository: repo.name, signer }));
  folderWith({ "providers/b/bench/large.json": { versions: [] }, "keys/b/bench/large.asc": signer.publicKey() }, data);
  return repo;
}

async function measure(name: string, times: number, work: () => Promise<unknown>): Promise<void> {
  await worker.control({ reset: true });
  memory.takePeak();
  const start = performance.now();
  await work();
  await worker.drained(HOUR);
  const { total, most } = await worker.control();
  const seconds = times === 1 ? rounded((performance.now() - start) / 1000) : "";
  const cells = [name, ...COLUMNS.map((column) => rounded(total[column] / times)), most.queries, most.subrequests];
  console.log(tableLine([...cells, Math.round(memory.takePeak() / 1e6) || "", seconds]));
}

async function get(path: string): Promise<string> {
  const response = await fetch(worker.url + path, { headers: NO_REUSE });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return response.text();
}

/** Each path once, so that nothing is cached. */
function measureRequests(name: string, paths: string[]): Promise<void> {
  return measure(name, paths.length, async () => {
    for (const path of paths) await get(path);
  });
}

async function measureProtocols(addresses: Address[]): Promise<void> {
  for (const kind of ["provider", "module"]) {
    const all = addresses.filter((address) => address.kind === kind).map(formatAddress);
    const sample = all.filter((_, position) => position % Math.ceil(all.length / SAMPLES) === 0);
    const lists = sample.map((address) => `/v1/${kind}s/${address}/versions`);
    await measureRequests(`A ${kind}'s versions`, lists);
    await measureRequests("The same, from the edge cache", lists);
    const downloads: string[] = [];
    for (const list of lists) {
      const body = JSON.parse(await get(list));
      const [{ version = "", platforms: [platform] = [] } = {}] = (body.modules?.[0] ?? body).versions;
      const suffix = platform ? `/${platform.os}/${platform.arch}` : "";
      if (version) downloads.push(list.replace(/versions$/, `${version}/download${suffix}`));
    }
    // A new isolate remembers no keys.
    await worker.control({ restart: true });
    await measureRequests(`A ${kind}'s download`, downloads);
    await measureRequests(
      `A ${kind}'s page`,
      sample.slice(0, 50).map((address) => `/${kind}s/${address}`),
    );
  }
  const words = ["aws", "vpc", "kubernetes", "s3 bucket", "azure network", "cloudflare", "iam role", "a"];
  await measureRequests(
    "A search",
    words.map((word) => `/api/v1/search?q=${encodeURIComponent(word)}`),
  );
}

try {
  const paths = [...filesBelow(corpus, COPIED_ROOTS)];
  const sync = (direction: string, data: string, state: string): Promise<void> =>
    node(PROGRAM, "sync", direction, "--registry", worker.url, "--data", data, "--state", join(folder, state));
  console.log(`${paths.length} files; Node ${process.version}; ${cpus().length} cores of ${cpus()[0]?.model}\n`);
  console.log(tableHead(["Work", ...COLUMNS, "most queries", "most subrequests", "most MB", "seconds"]));
  while (!(await fetch(`${worker.url}/readyz`)).ok) await setTimeout(100);

  await measure("`sync push`, with indexing and search", 1, () => sync("push", corpus, "pushed"));
  await measure("`sync push` with nothing to do", 1, () => sync("push", corpus, "pushed"));
  if (checker) await node(checker, worker.url);
  const pulled = join(folder, "pulled");
  await measure("`sync pull`", 1, () => sync("pull", pulled, "pulled-state"));
  const isSame = (path: string): boolean => readFileSync(join(corpus, path)).equals(readFileSync(join(pulled, path)));
  if ([...filesBelow(pulled, COPIED_ROOTS)].join() !== paths.join() || !paths.every(isSame))
    throw new Error("The pulled tree differs from the pushed one.");
  console.error(`All ${paths.length} files came back byte for byte.`);

  const addresses = paths.flatMap((path) => addressAt(path.toLowerCase()) ?? []);
  await measureProtocols(addresses);
  const large = addLargeRelease(pulled);
  await sync("push", pulled, "pulled-state");
  await worker.drained(HOUR);
  await measure("A release of two 60 MiB zips, by webhook", 1, () =>
    github.sendWebhook(`${worker.url}/webhooks/github`, "secret", "release", large),
  );
  await get("/v1/providers/bench/large/1.0.0/download/linux/amd64");
  for (const quota of ["core", "graphql"] as const) github.setQuota(quota, { limit: 1_000_000 });
  await addRepositories(corpus, github);
  for (const [position, name] of ["The first sweep", "The second sweep", "A later sweep"].entries()) {
    await measure(name, 1, () => worker.cron(Date.now() + position * DAY, HOUR));
    const headers = { authorization: `Bearer ${secrets.TOFU_REGISTRY_ADMIN_TOKEN}` };
    const status = await (await fetch(`${worker.url}/api/v1/admin/status`, { headers })).json();
    console.error(JSON.stringify({ ...status.last_sweep, quota: undefined }));
  }
  console.error(execFileSync("du", ["-sm", ...["d1", "r2"].map((part) => join(folder, "worker", part))]).toString());
} finally {
  memory.stop();
  cleanUpGpg();
  await github.close();
  await worker.stop().finally(() => rmSync(folder, { recursive: true, force: true }));
}
