import type { QueuedCrawler } from "../crawler/schedule/queue.ts";
import { runPiece, runRequest, tick } from "../crawler/schedule/queue.ts";
import type { SeenReleases } from "../crawler/schedule/requests.ts";
import type { Sources } from "../crawler/sources/source.ts";
import type { SiteSources } from "../registry/docs/site-sources.ts";
import { encodeText } from "../registry/domain/bytes.ts";
import { MIB } from "../registry/domain/limits.ts";
import type { Countersigner } from "../registry/domain/pgp/countersigning.ts";
import { HOUR } from "../registry/domain/time.ts";
import { AnswerCache } from "../registry/http/answer-cache.ts";
import type { AppContext } from "../registry/http/app-context.ts";
import { RequestMetrics } from "../registry/http/request-metrics.ts";
import { markIndexBegun, markIndexComplete } from "../registry/storage/cloudflare/d1-index.ts";
import { STAGING_PREFIX } from "../registry/storage/object/layout.ts";
import { removeOlder } from "../registry/storage/object/object-uploads.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { STATE_MIGRATIONS } from "../registry/storage/sql/state-migrations.ts";
import { resumeIndexSync } from "../registry/tree/sync-index.ts";
import type { Budget } from "./budget.ts";
import { runLink, startChain } from "./chains.ts";
import type { ChainJob, Job, WorkerSettings } from "./env.ts";
import { IndexView } from "./index-view.ts";
import { log } from "./log.ts";
import { siteSources, tendUntil } from "./site.ts";
import type { Storage } from "./storage.ts";

const ANSWER_CACHE_BYTES = 4 * MIB;

export interface SideOptions {
  settings: WorkerSettings;
  sources: Sources;
  countersigner(): Promise<Countersigner>;
  open(onChange: () => void, budget?: Budget): Storage;
  guard?(context: AppContext): AppContext;
}

/** The public registry or the private one, as one isolate knows it. */
export class Side {
  /** For requests. A job opens its own, which is charged to its budget. */
  readonly storage: Storage;
  readonly sources: Sources;
  readonly view: IndexView;
  readonly context: AppContext;
  readonly site: SiteSources;
  readonly #options: SideOptions;
  readonly #seenReleases: SeenReleases = new Map();
  #isMigrated = false;
  #isSiteStale = false;

  constructor(options: SideOptions) {
    const { settings, countersigner, guard = (context) => context } = options;
    const { baseUrl, unsigned: policy } = settings;
    this.#options = options;
    this.sources = options.sources;
    this.storage = options.open(this.#onChange);
    const { ports, data } = this.storage;
    const byteLength = (text: string): number => encodeText(text).length;
    const answers = new AnswerCache({ hasher: ports.hasher, byteLength, maxBytes: ANSWER_CACHE_BYTES });
    this.view = new IndexView(data, () => answers.clear());
    this.context = guard({
      ports,
      baseUrl,
      answers,
      catalog: () => ({ index: this.view.reader, blobs: ports.blobs, policy, countersigner, baseUrl }),
      index: () => this.view.index(),
      isReady: () => this.view.isComplete,
      requestMetrics: new RequestMetrics(),
      webhookSecret: settings.variables.TOFU_REGISTRY_WEBHOOK_SECRET,
    });
    this.site = siteSources(this.storage, this.context, settings, this.#onChange);
  }

  /** Call it before anything else in an invocation. It mostly does nothing. */
  async prepare(): Promise<void> {
    if (!this.#isMigrated) await migrate(this.storage.database, STATE_MIGRATIONS);
    this.#isMigrated = true;
    if ((await this.view.look()) && !this.view.isComplete) await startChain(this.storage, "index");
  }

  /** Call it when an invocation's work is done. */
  async finish(): Promise<void> {
    if (!this.#isSiteStale) return;
    this.#isSiteStale = false;
    await startChain(this.storage, "site");
  }

  async run(job: Job, budget: Budget): Promise<void> {
    const { settings, open } = this.#options;
    const { keepArchives, poll: interval, auditBudget } = settings;
    const { signal } = budget;
    const sources = budget.charge(this.#options.sources);
    const storage = open(this.#onChange, budget);
    const crawler: QueuedCrawler = { ...storage, sources, options: { keepArchives }, signal, interval, auditBudget };
    if (job.job === "piece") return runPiece(crawler, job.id);
    if (job.job === "request") return runRequest(crawler, job.address, this.#seenReleases);
    if (job.job === "refresh") return storage.data.refresh([job.path]);
    if (job.job === "chain") return runLink(storage, job, () => this.#link(job, storage, sources, signal));
    // An invocation may have died between a write and its indexing, and objects may come by other means.
    if (await storage.ledger.lease("hourly", job.now, job.now + HOUR)) {
      await startChain(storage, "index");
      await removeOlder(storage.bucket, STAGING_PREFIX, Date.now() - HOUR);
    }
    this.#isSiteStale = true;
    await tick(crawler, job.now);
  }

  async #link(
    { chain, from }: ChainJob,
    storage: Storage,
    sources: Sources,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    if (chain === "site") {
      if (!this.view.isComplete) return undefined;
      const site = siteSources(storage, this.context, this.#options.settings, this.#onChange);
      return (await tendUntil(signal, site, sources)) ? from : undefined;
    }
    const { data } = storage;
    if (from === "") await markIndexBegun(data.driver);
    const next = await resumeIndexSync({ ...data, log }, data.tree.list("", from), from, signal);
    if (next === undefined) await markIndexComplete(data.driver).then(this.#onChange);
    return next;
  }

  readonly #onChange = (): void => {
    this.view.expire();
    this.#isSiteStale = true;
  };
}
