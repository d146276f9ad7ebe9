import { docsFetchingOf } from "../crawler/settings.ts";
import { actionsIssuerOf, gitHubSettingsOf } from "../crawler/sources/github/settings.ts";
import { createSources } from "../crawler/sources/index.ts";
import type { Sources } from "../crawler/sources/source.ts";
import { Guard } from "./auth/guard.ts";
import { type PartitionSources, Partitions } from "./auth/partitions.ts";
import { Privacy } from "./auth/privacy.ts";
import { accessSettingsOf } from "./auth/settings.ts";
import { type Fallback, protocolRoutes } from "./catalog/routes.ts";
import type { CrawlHere } from "./crawls/ask-crawl.ts";
import type { Countersigner } from "./domain/pgp/countersigning.ts";
import { Engine, type EngineSource } from "./engine/engine.ts";
import { engineRoutes } from "./engine/routes.ts";
import { AnswerCache, type AnswerCacheOptions } from "./http/answer-cache.ts";
import type { Metric } from "./http/metrics.ts";
import type { Pacer } from "./http/pacer.ts";
import { LivePolicy } from "./mirror/live-policy.ts";
import { Mirror, type MirrorSettings } from "./mirror/mirror.ts";
import { RefusalLog } from "./mirror/refusals.ts";
import { answerFromUpstream, mirrorRoutes } from "./mirror/routes.ts";
import { mirrorSettingsOf } from "./mirror/settings.ts";
import type { NotifyPorts } from "./notify/notify-ports.ts";
import type { AccessStore } from "./ports/access-store.ts";
import type { AuthorStores } from "./ports/author-stores.ts";
import type { MirrorStores } from "./ports/mirror-stores.ts";
import type { NamespaceMover } from "./ports/namespace-move.ts";
import type { NotificationQueue } from "./ports/notification-stores.ts";
import type { Outbound } from "./ports/outbound.ts";
import type { WaitUntil } from "./ports/runtime.ts";
import type { SigningKeyFile } from "./ports/signing-key-file.ts";
import type { Uploads } from "./ports/uploads.ts";
import { Router } from "./router.ts";
import type { RegistrySettings } from "./settings.ts";
import { probeRoutes } from "./status/probe-routes.ts";
import { submissionPolicyOf } from "./submissions/settings.ts";
import { holdsAddress } from "./tree/losses.ts";
import { DownloadCounter } from "./usage/download-counter.ts";
import type { Gzip } from "./web/compression.ts";
/** All that differs between Node, a Worker and a test. */
export interface Adapters extends PartitionSources {
  accessStore: AccessStore;
  authorStores: AuthorStores;
  uploads: Uploads;
  mirrorStores: MirrorStores;
  notifications: NotificationQueue;
  outbound: Outbound;
  /** Aborted when the server is told to stop. */
  stopping?: AbortSignal;
  engineSource?: EngineSource;
  signingKey: SigningKeyFile;
  /** With the key that the settings name, or else the registry's own. */
  openCountersigner(): Promise<Countersigner>;
  answerCache: Pick<AnswerCacheOptions, "byteLength" | "gzip" | "maxBytes">;
  gzipPage?: Gzip;
  /** Absent where the platform spreads requests over many threads. */
  pacer?: Pacer;
  runtimeMetrics?(): Metric[];
  /** Set where work that one request started ends with it, so that no other request may wait for that work. */
  isolatesRequests?: boolean;
  /** Set where a request may make only so many queries and subrequests. */
  limitsRequests?: boolean;
  /** Set where OpenTofu's releases cannot be stored. */
  lacksEngine?: boolean;
  /** Absent where nothing can hold a lock for as long as a move takes. */
  moveNamespace?: NamespaceMover;
  waitUntil?: WaitUntil;
  /** Set for a command, whose work may take as long as it needs, and which runs nothing in the background. */
  isCommand?: boolean;
  /** Set for a command. */
  crawlHere?: CrawlHere;
}

/** The parts that a server and an operator's command have in common. */
export interface CoreParts {
  adapters: Adapters;
  settings: RegistrySettings;
  partitions: Partitions;
  mirror(): Mirror;
  engine: Engine;
  downloads: DownloadCounter;
  notify: NotifyPorts;
}

/** The parts that the routes and the background jobs are built from. */
export interface RegistryParts extends CoreParts {
  sources: Sources;
  guard: Guard;
  answers: AnswerCache;
}

export interface Registry extends RegistryParts {
  router: Router;
}

function createMirrors(
  adapters: Adapters,
  settings: RegistrySettings,
  partitions: Partitions,
): Pick<CoreParts, "mirror" | "engine"> {
  const { mirrorStores: stores, outbound, stopping, waitUntil, engineSource: source, isolatesRequests } = adapters;
  const { ports } = adapters.public;
  const { policy, ...configured } = mirrorSettingsOf(settings);
  const mirrorSettings: MirrorSettings = {
    ...configured,
    policy: new LivePolicy({ ...ports, store: adapters.accessStore }, policy),
    refusals: new RefusalLog({ ...ports, store: adapters.accessStore.refusedPulls }),
    outbound,
    stopping,
    waitUntil,
    isPrivate: (namespace) => partitions.privacy.has(namespace),
    async hasPrivatePackage(address) {
      const own = await partitions.private();
      return own !== undefined && holdsAddress(own.ports, address);
    },
  };
  // A mirror shares each fetch among those who wait for it.
  const newMirror = (): Mirror => new Mirror(ports, stores, mirrorSettings);
  const shared = isolatesRequests ? undefined : newMirror();
  const { minAge } = policy;
  return {
    mirror: () => shared ?? newMirror(),
    engine: new Engine(ports, stores.engine, { source, fingerprint: settings.engineFingerprint, minAge }),
  };
}

export function createCore(adapters: Adapters, settings: RegistrySettings): CoreParts {
  let countersigner: Countersigner | undefined;
  const privacy = new Privacy({ ...adapters.public.ports, store: adapters.accessStore }, settings.private);
  const partitions = new Partitions(adapters, privacy, {
    baseUrl: settings.publicUrl ?? "",
    policy: settings.unsigned,
    ...docsFetchingOf(settings),
    keepArchives: settings.keepArchives,
    async countersigner() {
      countersigner ??= await adapters.openCountersigner();
      return countersigner;
    },
  });
  const downloads = new DownloadCounter(partitions, settings.usageDays > 0);
  const notify: NotifyPorts = {
    ...adapters.public.ports,
    store: adapters.accessStore,
    queue: adapters.notifications,
    mirrors: adapters.mirrorStores,
    outbound: adapters.outbound,
    partitions,
    publicUrl: settings.publicUrl,
  };
  return { adapters, settings, partitions, downloads, notify, ...createMirrors(adapters, settings, partitions) };
}

/** Builds the whole app. It reads no store and asks no host until a request or a job needs to. */
export function createRegistry(adapters: Adapters, settings: RegistrySettings): Registry {
  const { ports } = adapters.public;
  const gitHub = gitHubSettingsOf(settings);
  const access = accessSettingsOf(settings, { ...gitHub, actionsIssuer: actionsIssuerOf(gitHub) }, ports.log);
  // A policy that cannot work stops the start, and not the first submission.
  if (access.gitHubClient) submissionPolicyOf(settings);

  const core = createCore(adapters, settings);
  const { partitions } = core;
  const parts: RegistryParts = {
    ...core,
    sources: createSources(settings, ports.log),
    guard: new Guard({ ...ports, store: adapters.accessStore }, access, partitions),
    answers: new AnswerCache({
      ...adapters.answerCache,
      hasher: ports.hasher,
      revision: () => adapters.public.revision() + partitions.privacy.revision,
    }),
  };
  const fallback: Fallback = (...request) => answerFromUpstream(partitions.public, parts.mirror(), ...request);
  const router = new Router({
    ...parts,
    gzipPage: adapters.gzipPage,
    pacer: adapters.pacer,
    takesSubmissions: access.gitHubClient !== undefined && settings.submissions !== "off",
    fastRoutes: [
      ...protocolRoutes(fallback, access.signInIssuers.length > 0),
      ...probeRoutes(partitions, adapters.runtimeMetrics),
    ],
    clientRoutes: [...mirrorRoutes(parts.mirror), ...engineRoutes(parts.engine)],
    loadRoutes: async () => (await import("./routes.ts")).featureRoutes(parts),
  });
  return { ...parts, router };
}
