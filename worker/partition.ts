import { fetchAskedDocs, updateSite } from "../crawler/docs/fetch-next-docs.ts";
import { fulfilWishes } from "../crawler/keeping/fulfil-wishes.ts";
import { type QueuedCrawler, runPiece, runQueuedTask, runRequest, tick } from "../crawler/schedule/queue.ts";
import type { SeenReleases } from "../crawler/schedule/requests.ts";
import { isCrawling, keepSettingsOf } from "../crawler/settings.ts";
import { createSources } from "../crawler/sources/index.ts";
import type { Sources } from "../crawler/sources/source.ts";
import { MIB } from "../registry/domain/limits.ts";
import { DAY, HOUR, SECOND } from "../registry/domain/time.ts";
import type { Mirror } from "../registry/mirror/mirror.ts";
import type { Partition, PartitionAdapters } from "../registry/ports/partition.ts";
import type { SearchIndex } from "../registry/ports/search-index.ts";
import { scheduledStep } from "../registry/removal/clean-up.ts";
import { holdingsIn } from "../registry/removal/holding.ts";
import type { RegistrySettings } from "../registry/settings.ts";
import { markIndexBegun, markIndexComplete } from "../registry/storage/cloudflare/d1-index.ts";
import { STAGING_PREFIX } from "../registry/storage/object/layout.ts";
import { createObjectBlobs } from "../registry/storage/object/object-blobs.ts";
import { createObjectMirrorStores } from "../registry/storage/object/object-mirror-stores.ts";
import { createObjectUploads, removeOlder } from "../registry/storage/object/object-uploads.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { createSqlAuthorStores } from "../registry/storage/sql/sql-author-stores.ts";
import { createSqlDocsStore } from "../registry/storage/sql/sql-docs-store.ts";
import { createSqlSearch, prepareSearch } from "../registry/storage/sql/sql-search.ts";
import { STATE_MIGRATIONS } from "../registry/storage/sql/state-migrations.ts";
import { acceptAllListed } from "../registry/submissions/accept-listed.ts";
import { settleChanges } from "../registry/tree/logged-change.ts";
import { adoptEarlierVersions } from "../registry/tree/losses.ts";
import { resumeIndexSync } from "../registry/tree/sync-index.ts";
import { removeOldCounts } from "../registry/usage/retention.ts";
import type { Budget, Spending } from "./budget.ts";
import { runLink, startChain } from "./chains.ts";
import type { Job } from "./env.ts";
import { IndexView } from "./index-view.ts";
import type { Storage } from "./storage.ts";
import { verifyLink } from "./verify.ts";

/** The first request that needs the private index starts its build, which is over in a moment unless it is large. */
const PRIVATE_INDEX_WAIT = 5 * SECOND;

export interface PartitionOptions {
  settings: RegistrySettings;
  open(onChange: () => void, budget?: Spending): Storage;
}

/** The public partition or the private one, as one isolate knows it. */
export class WorkerPartition {
  /** For requests. A job opens its own, which is charged to its budget. */
  readonly storage: Storage;
  readonly adapters: PartitionAdapters;
  readonly view: IndexView;
  readonly #seenReleases: SeenReleases = new Map();
  #isMigrated = false;
  #isSiteStale = false;
  /** How many went through `storage`. Only a number, since one request may not touch another's budget. */
  #sharedQueries = 0;
  /** Connections of their own, so that a limit which readers meet never pauses a listing. */
  #readersSources: Sources | undefined;

  constructor(private readonly options: PartitionOptions) {
    this.storage = options.open(this.#onChange, {
      spend: ({ queries = 0 }) => {
        this.#sharedQueries += queries;
      },
    });
    this.view = new IndexView(this.storage.data);
    this.adapters = this.#adaptersOver(this.storage);
  }

  /** Call it before anything else in an invocation. It mostly does nothing. */
  async prepare(): Promise<void> {
    if (!this.#isMigrated) await migrate(this.storage.database, STATE_MIGRATIONS);
    this.#isMigrated = true;
    if ((await this.view.look()) && !this.view.isComplete) await startChain(this.storage, "index");
  }

  /** Call it when an invocation's work is done. */
  async finish(partition?: Partition): Promise<void> {
    if ((await partition?.wishes.save()) && isCrawling(this.options.settings)) await startChain(this.storage, "wishes");
    if (!this.#isSiteStale) return;
    this.#isSiteStale = false;
    await startChain(this.storage, "site");
  }

  async run(job: Job, budget: Budget, partition: Partition, hosts: Sources, mirror?: Mirror): Promise<void> {
    const { settings, open } = this.options;
    const { poll: interval = 0 } = settings;
    const [{ signal }, sources] = [budget, budget.charge(hosts)];
    const storage = open(this.#onChange, budget);
    const crawler: QueuedCrawler = {
      ...storage,
      sources,
      options: keepSettingsOf(settings),
      signal,
      interval,
      auditBudget: settings.auditBudget * MIB,
    };
    if (job.job === "piece") return runPiece(crawler, job.id);
    if (job.job === "task") {
      // A sweep that is asked for also copies what clients have wished for, as `crawl` does.
      if (await runQueuedTask(crawler, job.id)) await startChain(storage, "wishes");
      return;
    }
    if (job.job === "request") return runRequest(crawler, job.address, this.#seenReleases);
    if (job.job === "refresh") return storage.data.refresh([job.path]);
    if (job.job === "chain" && job.chain === "wishes") {
      return runLink(storage, job, async () =>
        (await fulfilWishes(crawler, signal, 1)) && signal.aborted ? "" : undefined,
      );
    }
    if (job.job === "chain") {
      const charged = { ...partition, ...this.#adaptersOver(storage) };
      // This chain follows every change to the tree, and every tick.
      if (job.chain === "site" && !storage.ports.isPrivate)
        await acceptAllListed(charged, createSqlAuthorStores(storage.database).submissions);
      if (job.chain === "docs") return runLink(storage, job, () => this.#fetchAskedDocs(charged, budget));
      if (job.chain === "clean-up")
        return runLink(storage, job, async () =>
          scheduledStep(await holdingsIn([charged], mirror), createObjectUploads(storage.bucket), job.from),
        );
      if (job.chain === "verify" || job.chain === "recheck")
        return runLink(storage, job, async () => verifyLink(charged, (await mirror?.upstreams()) ?? [], job, signal));
      return runLink(storage, job, () =>
        job.chain === "site"
          ? this.#updateSite(charged, sources, budget)
          : this.#updateIndex(storage, job.from, signal),
      );
    }

    await settleChanges(storage.ports, { mirrors: createObjectMirrorStores(storage.bucket, storage.ports.hasher) });
    // An invocation may have died between a write and its indexing, and objects may come by other means.
    const isHourly = await storage.ledger.lease("hourly", job.now, job.now + HOUR);
    if (isHourly) {
      await startChain(storage, "index");
      if (this.view.isComplete) await startChain(storage, "clean-up");
      await removeOlder(storage.bucket, STAGING_PREFIX, Date.now() - HOUR);
      if (await storage.ledger.lease("daily", job.now, job.now + DAY)) await startChain(storage, "verify");
      else if ((await storage.ports.damage.count()) > 0) await startChain(storage, "recheck");
    }
    this.#isSiteStale = true;
    if (isCrawling(settings) && (isHourly || (await storage.ports.keepStore.next(job.now, 1, [])).length > 0))
      await startChain(storage, "wishes");
    if (settings.docsBudget > 0 && (await partition.docs.requests(1)).length > 0) await startChain(storage, "docs");
    await tick(crawler, job.now);
    await adoptEarlierVersions(storage.ports, signal);
    while (!signal.aborted && (await removeOldCounts(storage.ports, settings.usageDays)));
  }

  /** Returns "" if there is more to do. One at a time, for the sake of memory. */
  async #fetchAskedDocs(partition: Partition, budget: Budget): Promise<string | undefined> {
    this.#readersSources ??= createSources(this.options.settings, partition.ports.log);
    try {
      await fetchAskedDocs(partition, budget.charge(this.#readersSources), budget.signal, 1);
      return undefined;
    } catch (error) {
      if (budget.signal.aborted) return "";
      throw error;
    }
  }

  /** Updates the search index and fetches the latest docs until the budget is spent. Returns "" if there is more to do. */
  async #updateSite(partition: Partition, sources: Sources, budget: Budget): Promise<string | undefined> {
    const { signal } = budget;
    let charged = this.#sharedQueries;
    try {
      while (this.view.isComplete && (await updateSite(partition, { sources, signal }))) {
        // Search reads packages through the requests' storage, for its caches.
        budget.spend({ queries: this.#sharedQueries - charged });
        charged = this.#sharedQueries;
        signal.throwIfAborted();
      }
      return undefined;
    } catch (error) {
      if (signal.aborted) return "";
      throw error;
    }
  }

  async #updateIndex({ data, ports }: Storage, from: string, signal: AbortSignal): Promise<string | undefined> {
    if (from === "") await markIndexBegun(data.driver);
    const next = await resumeIndexSync({ ...ports, ...data }, data.tree.list("", from), from, signal);
    if (next === undefined) await markIndexComplete(data.driver).then(this.#onChange);
    return next;
  }

  #adaptersOver(storage: Storage): PartitionAdapters {
    const { ports, data, database, bucket } = storage;
    const { view } = this;
    const docs = createSqlDocsStore(database);
    let search: SearchIndex | undefined;
    return {
      ports,
      reader: () => view.reader,
      index: () => view.index(ports.isPrivate ? PRIVATE_INDEX_WAIT : 0).then(() => data.index),
      isReady: () => view.isComplete,
      revision: () => view.revision,
      // The search tables live beside the index.
      async search() {
        if (!search) await prepareSearch(data.driver);
        search ??= createSqlSearch(data.driver);
        return search;
      },
      docs: {
        ...docs,
        request: async (request) => {
          const outcome = await docs.request(request);
          // Now, since the page waits. Only a new request sends a message, so readers cannot cause one with every page.
          if (outcome === "added" && this.options.settings.docsBudget > 0) await startChain(storage, "docs");
          return outcome;
        },
      },
      files: data.tree.files,
      refresh: data.refreshWritten,
      parts: createObjectBlobs(bucket, ports.hasher, STAGING_PREFIX),
    };
  }

  readonly #onChange = (): void => {
    this.view.expire();
    this.#isSiteStale = true;
  };
}
