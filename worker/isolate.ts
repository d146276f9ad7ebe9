import type { ExecutionContext } from "@cloudflare/workers-types";
import { type Adapters, createRegistry, type Registry } from "../registry/app.ts";
import { encodeText } from "../registry/domain/bytes.ts";
import { messageOf } from "../registry/domain/errors.ts";
import { MIB } from "../registry/domain/limits.ts";
import { MINUTE, SECOND, sleep } from "../registry/domain/time.ts";
import type { RequestNotes } from "../registry/http/request-notes.ts";
import { plainOutbound } from "../registry/ports/outbound.ts";
import type { WaitUntil } from "../registry/ports/runtime.ts";
import { ownCountersigner, usableCountersigner } from "../registry/repair/signing-key.ts";
import type { RegistrySettings } from "../registry/settings.ts";
import { workerHasher } from "../registry/storage/cloudflare/hasher.ts";
import { createObjectMirrorStores } from "../registry/storage/object/object-mirror-stores.ts";
import { createObjectUploads } from "../registry/storage/object/object-uploads.ts";
import { createObjectSigningKey } from "../registry/storage/object/signing-key.ts";
import { createSqlAccessStore } from "../registry/storage/sql/sql-access-store.ts";
import { createSqlAuthorStores } from "../registry/storage/sql/sql-author-stores.ts";
import { createSqlNotificationQueue } from "../registry/storage/sql/sql-notification-stores.ts";
import { Budget, type Share } from "./budget.ts";
import { throughEdgeCache } from "./edge-cache.ts";
import { type Env, type Message, workerSettingsOf } from "./env.ts";
import { log } from "./log.ts";
import { announcer, runNotifyJob } from "./notifications.ts";
import { WorkerPartition } from "./partition.ts";
import { openPrivateStorage, openStorage } from "./storage.ts";

const ANSWER_CACHE_BYTES = 4 * MIB;
/** Work may go on for 30 seconds after an answer. */
const SAVE_DOWNLOADS_AFTER = 10 * SECOND;

/** What lasts from one invocation to the next. Any number of isolates may run at once. */
export class Isolate {
  readonly #public: WorkerPartition;
  readonly #private: WorkerPartition | undefined;
  readonly #registry: Registry;
  /** Until then an invocation waits to save the download counts, unless it was ended. */
  #savesUntil = 0;

  constructor(
    env: Env,
    private readonly share: Share,
    private readonly waitUntil: WaitUntil,
  ) {
    const settings = workerSettingsOf(env);
    const onLogged = announcer((isPrivate) => this.#announce(isPrivate), waitUntil);
    this.#public = new WorkerPartition({
      settings,
      open: (onChange, budget) => openStorage(env, { onChange, onLogged }, budget),
    });
    this.#registry = createRegistry(this.#adapters(settings), settings);
    const [database, { privacy }] = [env.PRIVATE, this.#registry.partitions];
    this.#private =
      database &&
      new WorkerPartition({
        settings,
        open: (onChange, budget) => openPrivateStorage(env, database, privacy, { onChange, onLogged }, budget),
      });
  }

  async fetch(request: Request, context: ExecutionContext, notes: RequestNotes): Promise<Response> {
    const { view } = this.#public;
    // While D1 is away, what is cached is still served.
    await this.#public.prepare().catch((error: unknown) => {
      if (view.generation === undefined) throw error;
      log.error(`The index cannot be read: ${messageOf(error)}`);
    });
    const respond = async (): Promise<Response> => this.#registry.router.fetch(request, undefined, notes);
    const { privacy } = this.#registry.partitions;
    const isOpen = !(await privacy.isClosed());
    const generation = view.isComplete && isOpen ? view.generation : undefined;
    const response =
      generation === undefined
        ? respond()
        : throughEdgeCache(
            request,
            {
              generation: `${generation}${await this.#registry.mirror().stamp()}`,
              privacy: workerHasher.sha256(privacy.knownNamespaces.join()),
              filesEpoch: view.filesEpoch,
            },
            context,
            { respond, notes, count: (download) => this.#registry.downloads.add(download) },
          );
    // This also lets a write finish when its sender hangs up.
    context.waitUntil(response.then(() => this.#finish()));
    context.waitUntil(response.then(() => this.#saveDownloadsSoon()));
    return response;
  }

  /** Each partition's tick is a job, so that it has an invocation's limits to itself. */
  async tick(now: number): Promise<void> {
    for (const partition of [this.#public, this.#private]) await partition?.storage.send([{ job: "tick", now }]);
  }

  async run({ isPrivate, ...job }: Message): Promise<void> {
    const { partitions } = this.#registry;
    await this.#public.prepare();
    const [runner, partition] = isPrivate
      ? [this.#private, await partitions.private()]
      : [this.#public, partitions.public];
    if (!runner || !partition) return;
    if (job.job === "collect" || job.job === "deliver")
      return runNotifyJob(this.#registry.notify, job, runner.storage.send, isPrivate);
    if (job.job === "tick") await this.#announce(isPrivate);
    const budget = new Budget(this.share);
    const mirror = isPrivate ? undefined : this.#registry.mirror();
    await runner.run(job, budget, partition, this.#registry.sources, mirror).finally(() => budget.end());
    await this.#finish();
  }

  /** One invocation writes for all that follow it within a few seconds. What it cannot write waits for the next. */
  async #saveDownloadsSoon(): Promise<void> {
    const { downloads } = this.#registry;
    if (!downloads.hasUnsaved || Date.now() < this.#savesUntil) return;
    this.#savesUntil = Date.now() + MINUTE / 2;
    await sleep(SAVE_DOWNLOADS_AFTER);
    this.#savesUntil = 0;
    await downloads.save().catch((error: unknown) => log.error(`${downloads.job.failure}: ${messageOf(error)}`));
  }

  /** Has a partition's audit log read, and what waits sent, unless there is no receiver. */
  async #announce(isPrivate = false): Promise<void> {
    if ((await this.#registry.notify.store.receivers()).length > 0)
      await (isPrivate ? this.#private : this.#public)?.storage.send([{ job: "collect" }]);
  }

  async #finish(): Promise<void> {
    const { partitions } = this.#registry;
    await this.#public.finish(partitions.public);
    await this.#private?.finish(partitions.openedPrivate);
  }

  #adapters({ signingKey: namedKey }: RegistrySettings): Adapters {
    const { bucket, database, ports } = this.#public.storage;
    const signingKey = createObjectSigningKey(bucket);
    return {
      public: this.#public.adapters,
      storedPublicTree: this.#public.storage.storedTree,
      private: async () => this.#private?.prepare().then(() => this.#private?.adapters),
      accessStore: createSqlAccessStore(database),
      authorStores: createSqlAuthorStores(database),
      uploads: createObjectUploads(bucket),
      mirrorStores: createObjectMirrorStores(bucket, ports.hasher),
      notifications: createSqlNotificationQueue(database),
      // A Worker has no internal network to be led into.
      outbound: plainOutbound,
      signingKey,
      // A Worker has no start that a bad key could stop. Clients accept any key, so its own stands in.
      async openCountersigner() {
        const named = namedKey && (await usableCountersigner(namedKey));
        if (namedKey && !named)
          log.error("TOFU_REGISTRY_SIGNING_KEY cannot sign, so the Worker's own key is used. Set it again.");
        return named || ownCountersigner(ports, signingKey);
      },
      answerCache: { byteLength: (text) => encodeText(text).length, maxBytes: ANSWER_CACHE_BYTES },
      isolatesRequests: true,
      limitsRequests: true,
      lacksEngine: true,
      waitUntil: this.waitUntil,
    };
  }
}
