import type { Address, Name } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Host, tokenVariable, type UpstreamAddress } from "../domain/host.ts";
import { SECOND } from "../domain/time.ts";
import { packagePath } from "../domain/tree-paths.ts";
import { RegistryClient } from "../net/registry-client.ts";
import type { MirrorStores } from "../ports/mirror-stores.ts";
import type { Outbound } from "../ports/outbound.ts";
import type { Partition } from "../ports/partition.ts";
import type { WaitUntil } from "../ports/runtime.ts";
import { indexedPackage } from "../tree/read-index.ts";
import { type PullPolicy, Upstream } from "./upstream.ts";
import { editMirroredPackage, type MirrorPorts, PULL_ACTOR, readMirroredJson } from "./upstream-tree.ts";

export interface MirrorSettings {
  /** In the order in which they are asked for packages that this registry lacks. */
  upstreams: readonly (UpstreamAddress & { token?: string })[];
  /** Where links may lead besides the public internet and the upstream that gave them. Services there get its token. */
  trustedOrigins: readonly string[];
  policy: PullPolicy;
  outbound: Outbound;
  stopping?: AbortSignal;
  waitUntil?: WaitUntil;
  isPrivate(namespace: Name): boolean | Promise<boolean>;
  /** A private package in a namespace that is not private as a whole. It shadows the upstream's too. */
  hasPrivatePackage?(address: Address): Promise<boolean>;
}

/**
 * The upstream that answered for a package before, or else the first that has it. One that cannot be asked is never
 * passed over for a later one that can, since the same address there may be someone else's package.
 */
async function chooseUpstream(upstreams: Upstream[], address: Address): Promise<Upstream | undefined> {
  const files = await Promise.all(upstreams.map(({ store }) => readMirroredJson(store, address)));
  const pinned = upstreams.find((_, position) => files[position]?.stands_in === true);
  if (pinned) return pinned;
  let failure: unknown;
  for (const [position, upstream] of upstreams.entries()) {
    if (!upstream.isAllowed(address) || (failure && upstream.client)) continue;
    const versions = files[position]?.versions;
    if (Array.isArray(versions) && versions.length > 0) return upstream;
    try {
      if (await upstream.listing(address)) return upstream;
    } catch (error) {
      failure = error;
    }
  }
  if (failure) throw failure;
  return undefined;
}

/** Every upstream that is configured, or that something is stored from. */
export class Mirror {
  readonly #upstreams = new Map<Host, Upstream>();
  #lookedAt = -Infinity;

  constructor(
    readonly ports: MirrorPorts,
    readonly stores: MirrorStores,
    readonly settings: MirrorSettings,
  ) {
    const { policy, outbound, stopping, waitUntil } = settings;
    for (const { host, url, token } of settings.upstreams) {
      const trustedOrigins = [new URL(url).origin, ...settings.trustedOrigins];
      const access = { token, tokenVariable: tokenVariable(host), trustedOrigins };
      const client = new RegistryClient({ url, ...access, outbound, stopping, isForClient: true });
      this.#upstreams.set(host, new Upstream(ports, stores.upstream(host), policy, client, waitUntil));
    }
  }

  /** The configured ones first. A bundle may be imported at any time, so the stores are looked at again. */
  async upstreams(freshness = SECOND / 4): Promise<Upstream[]> {
    const now = this.ports.clock.now();
    if (Math.abs(now - this.#lookedAt) >= freshness) {
      for (const host of await this.stores.hosts()) {
        if (this.#upstreams.has(host)) continue;
        this.#upstreams.set(host, new Upstream(this.ports, this.stores.upstream(host), this.settings.policy));
      }
      this.#lookedAt = now;
    }
    return [...this.#upstreams.values()];
  }

  /** The one source for an address under a host's name. A private namespace has none, and looks like any gap. */
  async upstreamAt(host: Host, address: Address): Promise<Upstream> {
    const upstream = this.#upstreams.get(host) ?? (await this.upstreams(0)).find((other) => other.host === host);
    if (!upstream) {
      const remedy = `The operator adds it with --upstream ${host}, or imports a bundle.`;
      throw new RegistryError("not-found", `This registry does not mirror ${host}. ${remedy}`);
    }
    upstream.requireAllowed(address);
    if (await this.settings.isPrivate(address.namespace)) throw upstream.unavailable(address);
    return upstream;
  }

  /**
   * The upstream that answers under this registry's own name for a package that it lacks.
   * A local package shadows every upstream's whole, also when it lists no version.
   */
  async fallbackFor(partition: Partition, address: Address): Promise<Upstream | undefined> {
    const upstreams = await this.upstreams();
    if (upstreams.length === 0) return undefined;
    const { index } = partition.catalog();
    const target = address.kind === "provider" ? aliasTarget(address, (await index.settings()).aliases) : address;
    if (await indexedPackage(index, target)) return undefined;
    // The index leaves out a file that was never valid, and a broken local package is still a local one.
    if (await partition.ports.tree.read(packagePath(target))) return undefined;
    const { isPrivate, hasPrivatePackage } = this.settings;
    if ((await isPrivate(target.namespace)) || (await isPrivate(address.namespace))) return undefined;
    const upstream = await chooseUpstream(upstreams, address);
    // Asked last, so that neither the time taken nor an upstream's outage tells a private package from a missing one.
    return upstream && !(await hasPrivatePackage?.(target)) ? upstream : undefined;
  }

  /** Call it once a version was handed out under this registry's own name: lock files now depend on the choice. */
  async pinFallback({ store }: Upstream, address: Address): Promise<void> {
    if ((await readMirroredJson(store, address))?.stands_in === true) return;
    await editMirroredPackage(this.ports, store, address, PULL_ACTOR, (edit) => {
      edit.json.stands_in = true;
    });
  }
}
