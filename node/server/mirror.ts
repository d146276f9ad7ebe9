import type { Hono } from "hono";
import { LRUCache } from "lru-cache";
import type { MirrorFlags } from "../../cli/mirror-options.ts";
import type { Access } from "../../registry/auth/access.ts";
import type { Name } from "../../registry/domain/address.ts";
import { withDeadline } from "../../registry/domain/deadline.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { tokenFor } from "../../registry/domain/host.ts";
import type { KeyFacts } from "../../registry/domain/keyring.ts";
import { describeBytes, LIMITS } from "../../registry/domain/limits.ts";
import { readKeyFacts } from "../../registry/domain/pgp/public-keys.ts";
import { DAY, HOUR, MINUTE, sleep } from "../../registry/domain/time.ts";
import { packagePath } from "../../registry/domain/tree-paths.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { pinnedKey } from "../../registry/engine/admit-engine.ts";
import { Engine, type EngineSource } from "../../registry/engine/engine.ts";
import { findEngineKey } from "../../registry/engine/engine-key.ts";
import { OPENTOFU_FINGERPRINT } from "../../registry/engine/release-names.ts";
import type { AppContext } from "../../registry/http/app-context.ts";
import {
  collectGarbage,
  type GarbageOptions,
  type GarbageReport,
  upstreamCache,
} from "../../registry/mirror/collect-garbage.ts";
import { Mirror } from "../../registry/mirror/mirror.ts";
import { mirrorRoutes } from "../../registry/mirror/routes.ts";
import { Remote } from "../../registry/net/remote.ts";
import type { EngineStore } from "../../registry/ports/mirror-stores.ts";
import { openMirrorFolders } from "../../registry/storage/node/mirror-folders.ts";
import { GuardedOutbound } from "../net/guarded-outbound.ts";
import { readInput } from "../read-input.ts";
import { sourcesOf } from "../sources.ts";
import type { Workspace } from "../workspace.ts";

export type { MirrorFlags };

type Flags = MirrorFlags & { unsigned?: UnsignedPolicy; githubTimeout?: number };

interface Surroundings {
  isPrivate?(namespace: Name): boolean | Promise<boolean>;
  privateRegistry?: Access["privateRegistry"];
  signal?: AbortSignal;
}

export interface NodeMirror {
  /** Mount them at `/`. From then on the app's protocols fall back on the upstreams. */
  routes(app: AppContext): Hono;
  collectGarbage(options: GarbageOptions): Promise<GarbageReport>;
  /** Crawls the engine once, and keeps the caches under their cap until the signal aborts. */
  run(signal: AbortSignal): Promise<void>;
  /** Ends the fetches under way. Call it once the last request is answered. */
  close(): void;
}

async function engineSource(
  { ports }: Workspace,
  store: EngineStore,
  flags: Flags,
  outbound: GuardedOutbound,
  signal?: AbortSignal,
): Promise<EngineSource> {
  const { engineFingerprint: fingerprint = OPENTOFU_FINGERPRINT, engineKey } = flags;
  const given = engineKey && (await readInput(engineKey, LIMITS.keyBytes, "The engine's key"));
  let key: KeyFacts | undefined = given ? pinnedKey(await readKeyFacts(given), fingerprint) : undefined;
  const remote = new Remote({ outbound: outbound.send, trustedOrigins: [] });
  const { engineReleases } = await import("../../crawler/engine-releases.ts");
  return {
    ...engineReleases(sourcesOf(flags)),
    signal,
    async key() {
      key ??= await findEngineKey({ tree: ports.tree, store, remote }, fingerprint);
      return key;
    },
  };
}

/** Wires the mirror and the engine to the Node adapters. With no flag, they serve what is held and ask nobody. */
export async function createNodeMirror(
  workspace: Workspace,
  flags: Flags,
  { isPrivate = () => false, privateRegistry, signal }: Surroundings = {},
): Promise<NodeMirror> {
  const { ports } = workspace;
  const { upstreamDeny = [], upstreamMinAge: minAge = 0, cacheSize } = flags;
  const stores = openMirrorFolders(workspace.state.folder);
  const outbound = new GuardedOutbound();
  const mirror = new Mirror(ports, stores, {
    upstreams: (flags.upstream ?? []).map((upstream) => ({ ...upstream, token: tokenFor(upstream.host, process.env) })),
    trustedOrigins: flags.upstreamOrigin ?? [],
    outbound: outbound.send,
    isPrivate,
    async hasPrivatePackage(address) {
      const registry = await privateRegistry?.({ create: false });
      return (await registry?.context.ports.tree.read(packagePath(address))) !== undefined;
    },
    policy: {
      allow: flags.upstreamAllow ?? [],
      deny: upstreamDeny.filter((rule) => rule !== "unsigned"),
      denyUnsigned: upstreamDeny.includes("unsigned") || flags.unsigned === "hide",
      minAge,
    },
  });
  const source = flags.engine ? await engineSource(workspace, stores.engine, flags, outbound, signal) : undefined;
  const engine = new Engine(ports, stores.engine, { source, fingerprint: flags.engineFingerprint, minAge });
  const collect = async (options: GarbageOptions): Promise<GarbageReport> =>
    collectGarbage(ports.hasher, [...(await mirror.upstreams()).map(upstreamCache), engine.cache], options);

  const verdicts = new LRUCache<string, string>({ max: 10_000, ttl: DAY });
  /** Returns how long to rest. Asking again about files that must stay is not worth doing often. */
  async function tidy(cap: number): Promise<number> {
    const { removed, spared, after } = await withDeadline({ what: "It", milliseconds: HOUR, signal }, (stop) =>
      collect({ cap, signal: stop, verdicts, usedBefore: ports.clock.now() - MINUTE }),
    );
    if (removed.length > 0) ports.log.info(`Removed ${removed.length} cached files, leaving ${describeBytes(after)}.`);
    if (after <= cap || spared.length === 0) return MINUTE;
    ports.log.warn(`The cache stays over its cap: ${spared.length} files may be the only copies. \`gc\` names them.`);
    return HOUR;
  }

  return {
    routes: (app) => mirrorRoutes(app, mirror, engine),
    collectGarbage: collect,
    close: () => outbound.close(),
    async run(stop) {
      await engine.crawl();
      while (cacheSize !== undefined && !stop.aborted) {
        const rest = await tidy(cacheSize).catch((error: unknown) => {
          if (!stop.aborted) ports.log.error(`The cache could not be tidied: ${messageOf(error)}`);
          return HOUR;
        });
        await sleep(rest, stop).catch(() => undefined);
      }
    },
  };
}
