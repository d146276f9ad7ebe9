import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { crawlPackage } from "../../crawler/crawl-package.ts";
import { type CrawlOptions, startRun } from "../../crawler/run.ts";
import { type SweepOptions, sweep } from "../../crawler/schedule/sweep.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { SourceSession } from "../../crawler/sources/session.ts";
import { openLedger } from "../../node/crawling.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { packageStatus } from "../../registry/status/package-status.ts";
import { keysInForce } from "../../registry/tree/keys-in-force.ts";
import { readSettings } from "../../registry/tree/read-tree.ts";
import { type Client, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import type { Release, ReleaseOptions, RequestKind } from "../../testkit/github/index.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { type ProviderAssetOptions, providerAssets } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { createWarmWorld } from "../support/warm.ts";
import type { Server } from "../support/world.ts";

export const PLATFORMS = [THIS_PLATFORM, "freebsd_arm"];
export const WIDGET = "acme/widget";
export const NETWORK = "acme/network/aws";

export type Harness = Awaited<ReturnType<typeof createHarness>>;
export type AssetOptions = Partial<ProviderAssetOptions>;
type HarnessOptions = Parameters<typeof createWarmWorld>[0] & CrawlOptions & { timeout?: number; rotation?: boolean };

/**
 * A world whose crawler runs in this process, on a clock that the test can move forward. Kept copies would hide what
 * the crawler makes of changes on GitHub, so it keeps none without `keepArchives`, which gives the program's default.
 */
export async function createHarness(options: HarnessOptions = {}) {
  const { keepArchives = false, keepSize, keepBudget } = options;
  const env = { TOFU_REGISTRY_KEEP_ARCHIVES: keepArchives ? undefined : "false", ...options.env };
  const world = await createWarmWorld({ ...options, env });
  const workspace = await openWorkspace({ data: world.data });
  onTestFinished(() => workspace[Symbol.dispose]());
  let skew = 0;
  const logged: string[] = [];
  const say = (message: string) => void logged.push(message);
  const ports = {
    ...workspace.ports,
    clock: { now: () => Date.now() + skew },
    log: { info: say, warn: say, error: say },
  };
  const settings = parseSettings(SOURCE_SETTINGS, world.env, { githubTimeout: options.timeout });
  const [sources, ledger] = [createSources(settings, ports.log), await openLedger()];
  const crawler = {
    ports,
    sources,
    ledger,
    options: { keepArchives: keepArchives && undefined, keepSize, keepBudget },
  };

  /**
   * A sweep always visits the package that has waited longest, which in a tree of one would hide whether
   * probes notice anything. This decoy always seems to have waited longest.
   */
  if (options.rotation !== true) {
    world.github.createLightRepo("decoy/terraform-null-decoy", { tags: [] });
    world.watch(DECOY);
    const { crawlStore } = workspace.ports;
    const schedule = async () =>
      (await crawlStore.schedule()).map((entry) => (entry.address === DECOY ? { ...entry, visitedAt: -1 } : entry));
    ports.crawlStore = { ...crawlStore, schedule };
  }

  async function status(address = WIDGET) {
    const index = {
      settings: () => readSettings(ports.tree),
      ownerKeys: (owner) => keysInForce(ports, owner),
    };
    return packageStatus({ ...ports, index, policy: "countersign" }, parseAddress(address));
  }

  /** Creates a provider's repository and watches it. */
  function provider(fullName = "acme/terraform-provider-widget", defaults: AssetOptions = {}) {
    const repo = world.github.createRepo(fullName);
    const [owner, repository] = fullName.split("/");
    const address = `${owner}/${repository.replace(/^\w+-provider-/, "")}`.toLowerCase();
    if (!world.exists(world.pathOf(address))) world.watch(address);
    const assets = (version: string, extra: AssetOptions = {}) =>
      providerAssets({ repository, version, platforms: PLATFORMS, ...defaults, ...extra });
    return {
      repo,
      address,
      assets,
      fileName: (version: string, rest = `${THIS_PLATFORM}.zip`) => `${repository}_${version}_${rest}`,
      /** A published release as the public registry records it. */
      imported(version: string) {
        const url = `${world.github.env.GITHUB_SERVER_URL}/${fullName}/releases/download/v${version}`;
        const files = repo.releases().find(({ tag }) => tag === `v${version}`)?.assets ?? [];
        const targets = files.flatMap(({ name, content }) => {
          const [, os, arch] = /_([a-z]+)_(\w+)\.zip$/.exec(name) ?? [];
          return os
            ? { os, arch, filename: name, download_url: `${url}/${name}`, shasum: sha256(content as Uint8Array) }
            : [];
        });
        const shasums_url = `${url}/${repository}_${version}_SHA256SUMS`;
        return { version, protocols: ["5.0"], shasums_url, shasums_signature_url: `${shasums_url}.sig`, targets };
      },
      publish: (version: string, extra: AssetOptions & ReleaseOptions = {}) =>
        repo.release(`v${version}`, assets(version, extra), extra),
    };
  }

  function module(fullName = "acme/terraform-aws-network") {
    const repo = world.github.createRepo(fullName);
    const [, owner, system, name] = /^(.+)\/terraform-(\w+)-(.+)$/.exec(fullName.toLowerCase()) ?? [];
    const address = `${owner}/${name}/${system}`;
    if (!world.exists(world.pathOf(address))) world.watch(address);
    function publish(version: string, text = version) {
      repo.commit({ "main.tf": `# ${text}\n` });
      return repo.tag(`v${version}`);
    }
    return { repo, address, publish };
  }

  let server: Server | undefined;
  /** Runs a real `init` against a server that has seen everything written so far. */
  async function init(address: string, version?: string, client: Client = "tofu") {
    server ??= await world.serve(["--signing-key", signingKeyFile()]);
    const registry = server;
    const expected = (await listed(address)).toSorted();
    await expect.poll(async () => (await registry.versions(address)).sort(), { timeout: 30_000 }).toEqual(expected);
    const source = `${HOST}/${address}`;
    const configuration =
      address.split("/").length === 2 ? requireProvider(source, version) : useModule(source, version);
    const project = createProject(client, configuration, { registryUrl: server.url });
    const read = (...path: string[]) => readFileSync(join(project.folder, ...path), "utf8");
    const moduleText = () =>
      read(JSON.parse(read(".terraform/modules/modules.json")).Modules.find(({ Key }) => Key).Dir, "main.tf");
    return { ...(await project.init()), project, moduleText };
  }

  async function listed(address = WIDGET) {
    return (await status(address)).versions.filter(({ state }) => state === "listed").map(({ version }) => version);
  }

  return {
    ...world,
    ports,
    crawler,
    connect: () => new SourceSession(sources[0]).client,
    logged,
    blobFolder: workspace.state.blobs,
    auditEntries: () => ports.auditLog.read({ limit: 100 }),
    provider,
    module,
    status,
    listed,
    init,
    advance(milliseconds: number) {
      skew += milliseconds;
    },
    /** One sweep, whatever comes of it. The stand-in's log then holds its requests alone. */
    trySweep(sweepOptions?: SweepOptions) {
      world.github.resetRequests();
      return sweep(crawler, sweepOptions);
    },
    /** One sweep in which nothing may fail. */
    async sweep(sweepOptions?: SweepOptions) {
      const result = await this.trySweep(sweepOptions);
      expect([result.failed, result.outage], logged.join("\n")).toEqual([0, undefined]);
      return result;
    },
    async audit(address = WIDGET) {
      return crawlPackage(await startRun(crawler), parseAddress(address), { audit: true });
    },
    async versionStatus(version: string, address = WIDGET) {
      return (await status(address)).versions.find((entry) => entry.version === version);
    },
    entry: (version: string, address = WIDGET) =>
      world.file(address).versions.find((entry) => entry.version.replace(/^v/, "") === version),
    /** The paths that were asked for, the decoy's aside. */
    asked: (...kinds: RequestKind[]) =>
      world.github.requests
        .filter(({ kind, path }) => kinds.includes(kind) && !path.includes("decoy"))
        .map(({ path }) => decodeURIComponent(path)),
    /** Puts a key file in the tree, as a commit would. */
    putKey: (signer: Signer, name = "provider") => world.write(`keys/a/acme/${name}.asc`, signer.publicKey()),
    removeKeys: () => rmSync(join(world.data, "keys"), { recursive: true }),
    keyFiles: () => readdirSync(join(world.data, "keys/a/acme")),
    /** Stops the server, so that the next `init` sees changes that leave the list of versions as it is. */
    async restartServer() {
      await server?.stop();
      server = undefined;
    },
    async installs(address: string, version?: string, client?: Client) {
      const result = await init(address, version, client);
      expect(result.code, result.output).toBe(0);
      return result;
    },
  };
}

let signingKey: string | undefined;

/** Spares each server the seconds that it takes to make an RSA key of its own. */
function signingKeyFile() {
  signingKey ??= createSigner().privateKey();
  const path = join(temporaryFolder(), "signing-key.asc");
  writeFileSync(path, signingKey);
  return path;
}

const DECOY = "decoy/decoy/null";

export function uploadAll(release: Release, assets: Record<string, Uint8Array>) {
  for (const [name, content] of Object.entries(assets)) release.upload(name, content);
}

export function without(assets: Record<string, Uint8Array>, pattern: RegExp) {
  return Object.fromEntries(Object.entries(assets).filter(([name]) => !pattern.test(name)));
}

export function versionsUpTo(count: number, prefix = "1.0.") {
  return Array.from({ length: count }, (_, patch) => `${prefix}${patch}`);
}
