import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { type Admission, type AdmissionRules, admitRelease } from "../../registry/verify/admit-release.ts";
import { NeedsDownload } from "../../registry/verify/check-archive.ts";
import type { Release } from "../../registry/verify/release.ts";
import type { HostedRelease } from "../sources/model.ts";
import type { ProviderVisit } from "./provider-visit.ts";

/** Stated in docs/reference/limits.md. A release of 14 zips takes 34 requests, with their redirects. */
const RELEASES_READ_BY_RANGE = 50;

/** A tag that would be a new version. */
export interface Candidate {
  version: string;
  tag: string;
  release?: HostedRelease;
}

/**
 * Decides how one visit checks each new release. They are downloaded while its allowance lasts. The others are checked
 * by range where the host has digests, and else wait: those are downloaded at a limited rate.
 */
export class History {
  /** The versions that have no verdict yet, for lack of room. */
  readonly waiting: Set<string>;
  readonly #waitedBefore: ReadonlySet<string>;
  #readsByRange: boolean;
  #rangeReads = 0;

  constructor(private readonly provider: ProviderVisit) {
    const { run, memory } = provider.visit;
    this.waiting = new Set(memory.backlog);
    this.#waitedBefore = new Set(memory.backlog);
    // A private package is served from its copies alone.
    this.#readsByRange = !run.ports.isPrivate;
  }

  hasWaited(version: string): boolean {
    return this.#waitedBefore.has(version);
  }

  /** Whether `admit` could reach a verdict, so that no request is spent on a release that has to wait. */
  hasRoomFor(version: string, release: HostedRelease | undefined): boolean {
    if (!release) return this.provider.releasesAreComplete || this.#mayDownload(version);
    return this.#goesByRange(version, release.assets)
      ? this.#rangeReads++ < RELEASES_READ_BY_RANGE
      : this.#mayDownload(version);
  }

  /** The gate's verdict, or undefined if the release has to wait. */
  async admit(
    version: string,
    release: Release,
    rules: Omit<AdmissionRules, "archives">,
  ): Promise<Admission | undefined> {
    const { run, history, keepsArchives } = this.provider.visit;
    if (this.#goesByRange(version, release.assets)) {
      try {
        return await admitRelease(run.ports, release, { ...rules, archives: "directory" });
      } catch (error) {
        if (!(error instanceof NeedsDownload)) throw error;
        this.#readsByRange = false;
      }
    }
    if (!this.#mayDownload(version)) return undefined;

    let bytes = 0;
    const counter = (): TransformStream<Uint8Array, Uint8Array> =>
      new TransformStream({
        transform(chunk, controller): void {
          bytes += chunk.length;
          controller.enqueue(chunk);
        },
      });
    const assets = release.assets.map(
      (asset): ReleaseAsset => ({
        ...asset,
        read(consume) {
          if (asset.size === undefined) return asset.read((content) => consume(content.pipeThrough(counter())));
          bytes += asset.size;
          return asset.read(consume);
        },
        readRange: run.ports.isPrivate ? undefined : asset.readRange,
      }),
    );
    try {
      return await admitRelease(
        run.ports,
        { ...release, assets },
        { ...rules, archives: keepsArchives ? "keep" : "hash" },
      );
    } finally {
      history.countVersion(bytes);
    }
  }

  /** Records which of the candidates wait, and when to come back for them. */
  leaveWaiting(candidates: readonly Candidate[]): void {
    const { visit } = this.provider;
    const versions = candidates.map(({ version }) => version).filter((version) => this.waiting.has(version));
    const resumeAt = Math.max(visit.now, visit.memory.backlogPausedUntil ?? 0) + visit.history.pause;
    visit.memory.backlogPausedUntil = versions.length > 0 ? resumeAt : undefined;
    visit.leaveWaiting(versions, this.#rangeReads > RELEASES_READ_BY_RANGE ? visit.now : resumeAt);
  }

  /** An operator who names a version, or runs a full audit, waits for it. */
  get #isUnlimited(): boolean {
    const { mode, isFullAudit } = this.provider.visit;
    return mode.reindex !== undefined || isFullAudit;
  }

  #mayDownload(version: string): boolean {
    const { history, memory, now } = this.provider.visit;
    const isPaused = this.hasWaited(version) && now < (memory.backlogPausedUntil ?? 0);
    return this.#isUnlimited || (!history.isSpent && !isPaused);
  }

  #goesByRange(version: string, assets: readonly { name: string; sha256?: string }[]): boolean {
    const isPastAllowance = this.hasWaited(version) || this.provider.visit.history.isSpent;
    const hasDigests = assets.every(({ name, sha256 }) => sha256 !== undefined || !/\.zip$/i.test(name));
    return this.#readsByRange && isPastAllowance && hasDigests && !this.#isUnlimited;
  }
}
