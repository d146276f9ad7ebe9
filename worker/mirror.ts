import type { Hono } from "hono";
import type { Access } from "../registry/auth/access.ts";
import type { Address } from "../registry/domain/address.ts";
import { type Host, parseUpstream, tokenFor } from "../registry/domain/host.ts";
import { packagePath } from "../registry/domain/tree-paths.ts";
import { Engine } from "../registry/engine/engine.ts";
import { Mirror } from "../registry/mirror/mirror.ts";
import { mirrorRoutes } from "../registry/mirror/routes.ts";
import { parseRule } from "../registry/mirror/rules.ts";
import type { Upstream } from "../registry/mirror/upstream.ts";
import { plainOutbound } from "../registry/ports/outbound.ts";
import { createObjectMirrorStores } from "../registry/storage/object/object-mirror-stores.ts";
import type { WorkerSettings } from "./env.ts";
import type { Side } from "./side.ts";

const LIST_SEPARATOR = /[\s,;]+/;
/** A rule's versions are written with commas and spaces. */
const RULE_SEPARATOR = /[;\n]/;

/** An upstream shares each fetch among those who wait for it, but a Worker's fetch ends with its request. */
class MirrorOfOneRequest extends Mirror {
  override upstreams(): Promise<Upstream[]> {
    return new Mirror(this.ports, this.stores, this.settings).upstreams();
  }

  override upstreamAt(host: Host, address: Address): Promise<Upstream> {
    return new Mirror(this.ports, this.stores, this.settings).upstreamAt(host, address);
  }
}

export function workerMirrorRoutes(
  { context, storage }: Side,
  { isPrivate, privateRegistry }: Access,
  settings: WorkerSettings,
): Hono {
  const { variables, upstreamMinAge: minAge } = settings;
  const list = (name: string, separator: RegExp): string[] =>
    (variables[`TOFU_REGISTRY_${name}`] ?? "").split(separator).flatMap((item) => item.trim() || []);
  const denied = list("UPSTREAM_DENY", RULE_SEPARATOR);
  const deny = denied.filter((rule) => rule.toLowerCase() !== "unsigned").map(parseRule);
  const stores = createObjectMirrorStores(storage.bucket, storage.ports.hasher);
  const mirror = new MirrorOfOneRequest(storage.ports, stores, {
    upstreams: list("UPSTREAM", LIST_SEPARATOR)
      .map(parseUpstream)
      .map((upstream) => ({ ...upstream, token: tokenFor(upstream.host, variables) })),
    trustedOrigins: list("UPSTREAM_ORIGIN", LIST_SEPARATOR).map((url) => new URL(url).origin),
    // A Worker has no internal network to be led into.
    outbound: plainOutbound,
    isPrivate,
    async hasPrivatePackage(address) {
      const registry = await privateRegistry({ create: false });
      return (await registry?.context.ports.tree.read(packagePath(address))) !== undefined;
    },
    policy: {
      allow: list("UPSTREAM_ALLOW", RULE_SEPARATOR).map(parseRule),
      deny,
      denyUnsigned: deny.length < denied.length || settings.unsigned === "hide",
      minAge,
    },
  });
  return mirrorRoutes(context, mirror, new Engine(storage.ports, stores.engine, { minAge }));
}
