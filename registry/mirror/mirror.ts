import { type Address, formatAddress, type Name, parseAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { within } from "../domain/deadline.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { type Host, tokenVariable, type UpstreamAddress } from "../domain/host.ts";
import { SECOND } from "../domain/time.ts";
import { RegistryClient } from "../net/registry-client.ts";
import type { MirrorStores } from "../ports/mirror-stores.ts";
import type { Outbound } from "../ports/outbound.ts";
import type { Partition } from "../ports/partition.ts";
import type { WaitUntil } from "../ports/runtime.ts";
import { holdsAddress } from "../tree/losses.ts";
import { indexedPackage } from "../tree/read-index.ts";
import type { LivePolicy } from "./live-policy.ts";
import { type Asking, accessTo, isOffered, isStored, type MirrorAccess, toldDenial } from "./mirror-access.ts";
import { PullRefused, type RefusalLog } from "./refusals.ts";
import { recordToken } from "./token-record.ts";
import { LONG_WAIT, Upstream } from "./upstream.ts";
import { editMirroredPackage, type MirrorPorts, PULL_ACTOR } from "./upstream-tree.ts";

export interface MirrorSettings {
  /** In the order in which they are asked for packages that this registry lacks. */
  upstreams: readonly (UpstreamAddress & { token?: string })[];
  /** Where links may lead besides the public internet and the upstream that gave them. Services there get its token. */
  trustedOrigins: readonly string[];
  policy: LivePolicy;
  refusals: RefusalLog;
  outbound: Outbound;
  stopping?: AbortSignal;
  waitUntil?: WaitUntil;
  isPrivate(namespace: Name): boolean | Promise<boolean>;
  /** A private package in a namespace that is not private as a whole. It shadows the upstream's too. */
  hasPrivatePackage?(address: Address): Promise<boolean>;
}

const MAY_NEED_TOKEN = "A private package needs a token for this registry.";

const hidden = (access: MirrorAccess): MirrorAccess => ({ ...access, isHidden: true });

/** The stores whose upstreams' tokens are on record. A Worker makes a `Mirror` for each request. */
const tokensRecorded = new WeakSet<MirrorStores>();

/**
 * The upstream that answered for a package before, or else one from which a private package of that name is stored,
 * which must not give way to a namesake.
 */
function settledAmong(all: MirrorAccess[], address: Address): MirrorAccess | undefined {
  const isPrivate = ({ upstream, isStoredRestricted, storedVersions }: MirrorAccess): boolean =>
    isStoredRestricted && storedVersions.length > 0 && upstream.isAllowed(address);
  return all.find(({ isPinned }) => isPinned) ?? all.find(isPrivate);
}

/**
 * The first upstream that has a package. One that cannot be asked is never passed over for a later one that can,
 * since the same address there may be someone else's package.
 */
async function firstOffering(all: MirrorAccess[], address: Address): Promise<MirrorAccess | undefined> {
  let failure: unknown;
  let isUnknown = false;
  for (const access of all) {
    const { upstream } = access;
    if (!upstream.isAllowed(address) || ((failure || isUnknown) && upstream.isConfigured)) continue;
    try {
      if (await isOffered(access, address)) return access;
    } catch (error) {
      failure = error;
    }
    isUnknown ||= access.isUnknown;
  }
  if (failure) throw failure;
  return undefined;
}

/** For a package that no upstream offers. Throws if a rule denies it, or if none of them is allowed to have it. */
function requireNotKeptOut(all: MirrorAccess[], address: Address): void {
  const denying = all.filter((access) => toldDenial(access, address, { ...access.upstream.policy, allow: [] }));
  const mayBeAsked = all.some((access) => access.upstream.isConfigured && !toldDenial(access, address));
  for (const access of denying.length > 0 || mayBeAsked ? denying : all) {
    const [subject, reason] = [access.upstream.nameOf(address), toldDenial(access, address)];
    if (!reason) continue;
    const lack = `This registry has no ${address.kind} ${formatAddress(address)} that you may read, and does not mirror ${subject}.`;
    throw new PullRefused({ subject, cause: "rule", reason }, lack);
  }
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
    const { policy, outbound, stopping, waitUntil, isPrivate, refusals } = settings;
    for (const { host, url, token } of settings.upstreams) {
      const trustedOrigins = [new URL(url).origin, ...settings.trustedOrigins];
      const access = { token, tokenVariable: tokenVariable(host), trustedOrigins };
      const client = new RegistryClient({ url, ...access, outbound, stopping, isForClient: true });
      const store = { ...stores.upstream(host), needsToken: token !== undefined };
      this.#upstreams.set(
        host,
        new Upstream(ports, store, policy.ofSettings, { client, waitUntil, isPrivate, refusals }),
      );
    }
  }

  /** The configured ones first. A bundle may be imported at any time, so the stores are looked at again. */
  async upstreams(freshness = SECOND / 4): Promise<Upstream[]> {
    const { policy, isPrivate, refusals } = this.settings;
    const now = this.ports.clock.now();
    if (Math.abs(now - this.#lookedAt) >= freshness) {
      for (const host of await this.stores.hosts()) {
        if (this.#upstreams.has(host)) continue;
        this.#upstreams.set(
          host,
          new Upstream(this.ports, this.stores.upstream(host), policy.ofSettings, { isPrivate, refusals }),
        );
      }
      this.#lookedAt = now;
    }
    if (this.#upstreams.size === 0) return [];
    const { policy: current } = await policy.current();
    return Array.from(this.#upstreams.values(), (upstream) => upstream.under(current));
  }

  /** Changes whenever an operator changes what the configured upstreams' packages are answered with. */
  async stamp(): Promise<string> {
    return this.settings.upstreams.length > 0 ? (await this.settings.policy.current()).stamp : "";
  }

  /** Stores which upstreams have a token, so that serving without it later opens nothing. */
  async recordTokens(): Promise<void> {
    if (tokensRecorded.has(this.stores)) return;
    try {
      for (const { store } of this.#upstreams.values()) if (store.needsToken) await recordToken(store);
      tokensRecorded.add(this.stores);
    } catch (error) {
      // What is stored is still served from a state folder that cannot be written.
      this.ports.log.warn(`It could not be recorded which upstreams have a token: ${messageOf(error)}`);
    }
  }

  /** The one source for an address under a host's name. What the caller may not read looks like any gap. */
  async upstreamAt(host: Host, address: Address, mayRead: boolean): Promise<MirrorAccess> {
    const access = await this.#accessAt(host, address, mayRead);
    const upstream = access?.upstream;
    const reason = access && toldDenial(access, address);
    if (reason) throw new PullRefused({ subject: access.upstream.nameOf(address), cause: "rule", reason });
    if (access && (await isOffered(access, address))) return access;
    if (upstream?.isConfigured) throw upstream.unavailable(address, undefined, `Check the address. ${MAY_NEED_TOKEN}`);
    const lack = `This registry does not mirror ${host}, and offers no copy of ${formatAddress(address)}.`;
    const remedy = `The operator adds it with --upstream ${host}, or imports a bundle.`;
    throw new RegistryError("not-found", `${lack} ${remedy} ${MAY_NEED_TOKEN}`);
  }

  /** The same for a page, which asks no upstream. Undefined if nothing is on record that the caller may read. */
  async storedAt(host: Host, address: Address, mayRead: boolean): Promise<MirrorAccess | undefined> {
    const access = await this.#accessAt(host, address, mayRead);
    return access && isStored(access) ? access : undefined;
  }

  /** The upstream that `fallbackFor` picks, if that is certain from what is on record. */
  async storedFallbackFor(partition: Partition, address: Address, mayRead: boolean): Promise<MirrorAccess | undefined> {
    const all = await this.#behind(partition, address, mayRead);
    const mayAnswer = (access: MirrorAccess): boolean =>
      access.upstream.isAllowed(address) && (access.upstream.isConfigured || isStored(access));
    const first = settledAmong(all, address) ?? all.find(mayAnswer);
    return first && isStored(first) ? first : undefined;
  }

  /** The upstream that answers under this registry's own name for a package that it lacks. */
  async fallbackFor(partition: Partition, address: Address, mayRead: boolean): Promise<MirrorAccess | undefined> {
    const all = await this.#behind(partition, address, mayRead);
    const settled = settledAmong(all, address);
    if (settled && !settled.isHidden) return settled;
    const candidates = settled ? all.map(hidden) : all;
    const offering = await firstOffering(candidates, address);
    if (!offering) requireNotKeptOut(candidates, address);
    return offering;
  }

  /**
   * What a first local version at this address would shadow, also under the addresses that are aliases of it.
   * With the upstream down, it goes by what is stored.
   */
  async wouldHide(partition: Partition, address: Address): Promise<{ host: Host; versions: number } | undefined> {
    const { providers } = (await partition.catalog().index.settings()).aliases;
    const aliases = Object.keys(providers).filter((alias) => providers[alias] === formatAddress(address));
    for (const one of [address, ...aliases.map(parseAddress)]) {
      const all = await this.#behind(partition, one, true);
      const chosen =
        settledAmong(all, one) ??
        (await within(LONG_WAIT, firstOffering(all, one)).catch(() => undefined)) ??
        all.find(({ upstream, storedVersions }) => storedVersions.length > 0 && upstream.isAllowed(one));
      if (!chosen) continue;
      const { upstream, storedVersions } = chosen;
      const listed = (await upstream.listingIfUp(one))?.versions.map(({ version }) => version) ?? [];
      const versions = new Set([...storedVersions, ...listed].filter((version) => upstream.isAllowed(one, version)));
      if (versions.size > 0) return { host: upstream.host, versions: versions.size };
    }
    return undefined;
  }

  /** Call it once a version was handed out under this registry's own name: lock files now depend on the choice. */
  async pinFallback({ upstream, isPinned, storedVersions }: MirrorAccess, address: Address): Promise<void> {
    if (isPinned) return;
    // A pin adds nothing that was fetched to a package that is stored.
    const store = storedVersions.length > 0 ? { ...upstream.store, needsToken: undefined } : upstream.store;
    await editMirroredPackage(this.ports, store, address, PULL_ACTOR, (edit) => {
      edit.json.stands_in = true;
    });
  }

  /**
   * The upstreams that may answer for an address under this registry's own name. A local package shadows every
   * upstream's whole, also when it lists no version, and also for callers who may not read it.
   */
  async #behind(partition: Partition, address: Address, mayRead: boolean): Promise<MirrorAccess[]> {
    const upstreams = await this.upstreams();
    if (upstreams.length === 0) return [];
    const { index } = partition.catalog();
    const target = address.kind === "provider" ? aliasTarget(address, (await index.settings()).aliases) : address;
    if (await indexedPackage(index, target)) return [];
    // The index leaves out a file that was never valid, and a broken local package is still a local one.
    if (await holdsAddress(partition.ports, target)) return [];
    const { isPrivate, hasPrivatePackage } = this.settings;
    const isShadowed =
      (await hasPrivatePackage?.(target)) || (target !== address && (await hasPrivatePackage?.(address)));
    if (isShadowed && mayRead) return [];
    const isPrivateNamespace = (await isPrivate(target.namespace)) || (await isPrivate(address.namespace));
    const all = await this.#accessTo(upstreams, address, { mayRead, isPrivateNamespace });
    return isShadowed ? all.map(hidden) : all;
  }

  async #accessAt(host: Host, address: Address, mayRead: boolean): Promise<MirrorAccess | undefined> {
    const upstreams = await this.upstreams(this.#upstreams.has(host) ? Infinity : 0);
    const asking = { mayRead, isPrivateNamespace: await this.settings.isPrivate(address.namespace) };
    const named = upstreams.filter((upstream) => upstream.host === host);
    return (await this.#accessTo(named, address, asking))[0];
  }

  async #accessTo(upstreams: Upstream[], address: Address, asking: Asking): Promise<MirrorAccess[]> {
    await this.recordTokens();
    return Promise.all(upstreams.map((upstream) => accessTo(upstream, address, asking)));
  }
}
