import { filterAsync, limitAsync } from "es-toolkit";
import { withDeadline, within } from "../domain/deadline.ts";
import { messageOf, quoted, RegistryError } from "../domain/errors.ts";
import type { KeyFacts } from "../domain/keyring.ts";
import { Refusal } from "../domain/refusal.ts";
import { MINUTE } from "../domain/time.ts";
import { nameVersions } from "../domain/version.ts";
import type { CacheSource, Origin } from "../mirror/collect-garbage.ts";
import { isMirrored, keepFile, type Verified } from "../mirror/mirrored-files.ts";
import { SingleFlight } from "../mirror/single-flight.ts";
import { SHORT_WAIT } from "../mirror/upstream.ts";
import { type MirrorPorts, PULL_ACTOR } from "../mirror/upstream-tree.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import type { EngineStore } from "../ports/mirror-stores.ts";
import { recordChanges } from "../tree/edit-tree.ts";
import { type OfferedEngine, readEngine, verifyEngineRelease } from "./admit-engine.ts";
import { type EngineRecords, type EngineRelease, engineChecksumsName } from "./release-names.ts";

const CRAWL_EVERY = 15 * MINUTE;
const RETRY_AFTER = MINUTE;
const RELEASES_AT_ONCE = 6;

/** Where the engine's releases are published. */
export interface EngineSource {
  /** Ends a crawl. A download that a client waits for may finish. */
  signal?: AbortSignal;
  key(): Promise<KeyFacts>;
  /** The signal also ends the reading of their files. */
  releases(signal: AbortSignal): Promise<Required<OfferedEngine>[]>;
  file(version: string, name: string): ReleaseAsset;
}

export interface EngineSettings {
  /** Without it, only what is stored is served. */
  source?: EngineSource;
  /** Serves only what this key signed. Without it, whatever was verified when it came in. */
  fingerprint?: string;
  minAge: number;
}

/** Upload times are whole seconds, so a signature may arrive without changing the last one. */
const uploadOf = ({ uploaded, files }: OfferedEngine): string => `${uploaded} ${files.length}`;

/** OpenTofu's own releases. Their checksums are crawled, and each archive is fetched when it is first asked for. */
export class Engine {
  readonly #flights = new SingleFlight();
  /** For each refused version, the upload that was judged. */
  readonly #refused = new Map<string, string>();
  /** What the source listed at the last crawl. Empty if that failed. */
  #listed = new Set<string>();
  #nextCrawl = 0;
  #failure: unknown;

  constructor(
    readonly ports: MirrorPorts,
    readonly store: EngineStore,
    readonly settings: EngineSettings,
  ) {}

  /** Looks for new releases if it is time to. It never throws. */
  crawl(): Promise<void> {
    const { source } = this.settings;
    const { clock, log } = this.ports;
    return this.#flights.run("crawl", async () => {
      if (!source || clock.now() < this.#nextCrawl) return;
      try {
        const deadline = { what: "The crawl", milliseconds: CRAWL_EVERY, signal: source.signal };
        await withDeadline(deadline, (signal) => this.#admitNew(source, signal));
        [this.#failure, this.#nextCrawl] = [undefined, clock.now() + CRAWL_EVERY];
      } catch (error) {
        [this.#failure, this.#nextCrawl] = [error, clock.now() + RETRY_AFTER];
        log.warn(`OpenTofu's releases could not be crawled: ${messageOf(error)}`);
      }
    });
  }

  /** Newest first, each with the files that can be had now. */
  async releases(): Promise<{ version: string; files: string[] }[]> {
    const isEmpty = (await this.#records()).releases.length === 0;
    await (isEmpty ? this.crawl() : within(SHORT_WAIT, this.crawl()));
    const { releases } = await this.#records();
    if (releases.length === 0 && this.#failure) {
      throw new RegistryError(
        "upstream-unavailable",
        `OpenTofu's releases are not known yet: ${messageOf(this.#failure)}`,
      );
    }
    const offered = await Promise.all(
      releases.map(async (release) => ({ ...release, files: await this.#available(release) })),
    );
    return offered.filter(({ version, files }) => files.some((name) => !name.startsWith(engineChecksumsName(version))));
  }

  /** Makes sure that a file is stored, and returns its checksum. */
  async file(version: string, name: string): Promise<string> {
    const find = async (): Promise<string | undefined> => {
      const files = (await this.#records()).releases.find((release) => release.version === version)?.files ?? {};
      return Object.hasOwn(files, name) ? files[name] : undefined;
    };
    const sha256 = (await find()) ?? (await this.crawl().then(find));
    const { source } = this.settings;
    if (sha256 && (await isMirrored(this.store, sha256))) return sha256;
    if (!sha256 || !source) {
      throw new RegistryError(
        "not-found",
        `OpenTofu ${version} has no verified ${quoted(name)} here. api.json lists what there is.`,
      );
    }
    await this.#flights.run(sha256, () => this.#cache(source.file(version, name), version, sha256));
    return sha256;
  }

  /** The armored keys that signed what is served. */
  async keys(): Promise<string[]> {
    if ((await this.#records()).releases.length === 0) await this.crawl();
    const { keys, releases } = await this.#records();
    return [...new Set(releases.map(({ signer }) => signer))].flatMap((signer) => keys[signer] ?? []);
  }

  get cache(): CacheSource {
    const { source } = this.settings;
    const origins = async (): Promise<Origin[]> =>
      (await readEngine(this.store)).releases.flatMap(({ version, files }) =>
        Object.entries(files).map(([name, sha256]) => ({
          sha256,
          name,
          locate: async () => source?.file(version, name),
        })),
      );
    return { stores: this.store, origins, offline: source ? undefined : "--engine is not given." };
  }

  async #records(): Promise<EngineRecords> {
    const { keys, releases } = await readEngine(this.store);
    return { keys, releases: releases.filter(({ signer }) => signer === (this.settings.fingerprint ?? signer)) };
  }

  async #available({ version, files }: EngineRelease): Promise<string[]> {
    if (this.#listed.has(version)) return Object.keys(files);
    const stored = await filterAsync(Object.keys(files), (name) => isMirrored(this.store, files[name] as string));
    // Installers refuse an archive without its checksums and their signature.
    return ["", ".gpgsig"].every((ending) => stored.includes(engineChecksumsName(version) + ending)) ? stored : [];
  }

  async #admitNew(source: EngineSource, signal: AbortSignal): Promise<void> {
    const { ports, store } = this;
    const [key, offers] = await Promise.all([source.key(), source.releases(signal)]).catch((error: unknown) => {
      this.#listed.clear();
      throw error;
    });
    this.#listed = new Set(offers.map(({ version }) => version));
    const stored = new Map((await readEngine(store)).releases.map((release) => [release.version, release]));
    const due = offers.filter((offer) => {
      const { version, uploaded } = offer;
      const isOldEnough = this.settings.minAge === 0 || uploaded + this.settings.minAge <= ports.clock.now();
      const isKnown = stored.get(version)?.uploaded === uploaded && stored.get(version)?.signer === key.fingerprint;
      return !isKnown && this.#refused.get(version) !== uploadOf(offer) && isOldEnough;
    });
    // They all change one file.
    const write = limitAsync((verified: Verified) => verified.store(PULL_ACTOR), 1);
    const unsigned: string[] = [];
    const admit = async (offer: Required<OfferedEngine>): Promise<void> => {
      try {
        await write(await verifyEngineRelease(ports, store, offer, { key, archives: "later" }));
      } catch (error) {
        if (!(error instanceof Refusal) && !(error instanceof RegistryError && error.code === "conflict")) throw error;
        this.#refused.set(offer.version, uploadOf(offer));
        if (error.code === "no-signature") unsigned.push(offer.version);
        else ports.log.warn(`OpenTofu ${offer.version} was refused: ${error.message}`);
      }
    };
    const results = await Promise.allSettled(due.map(limitAsync(admit, RELEASES_AT_ONCE)));
    if (unsigned.length > 0)
      ports.log.info(`Not offered, for lack of a GPG signature: OpenTofu ${nameVersions(unsigned)}.`);
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
  }

  async #cache(asset: ReleaseAsset, version: string, sha256: string): Promise<void> {
    try {
      if (await keepFile(this.store.cache, asset, sha256)) this.ports.log.info(`Fetched ${asset.name}.`);
    } catch (error) {
      const message = `${asset.name} ${error instanceof Refusal ? "was refused" : "could not be fetched"}: ${messageOf(error)}`;
      this.ports.log.warn(message);
      if (error instanceof Refusal) {
        const refusal = { action: "download-refused", version, detail: error.message };
        await recordChanges(this.ports, PULL_ACTOR, "engine", [refusal]);
      }
      throw new RegistryError("upstream-unavailable", message, { cause: error });
    }
  }
}
