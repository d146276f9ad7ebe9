import { limitAsync } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { type Address, formatAddress, type Name, spellingOf } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { messageOf, RegistryError } from "../domain/errors.ts";
import { type Host, joinHost } from "../domain/host.ts";
import { Refusal } from "../domain/refusal.ts";
import { isoTime, MINUTE, SECOND } from "../domain/time.ts";
import { newestFirst } from "../domain/version.ts";
import type { RemoteListing, RemoteVersion } from "../net/documents.ts";
import type { RegistryClient } from "../net/registry-client.ts";
import { RemoteError, unlessMissingThere } from "../net/remote.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import type { WaitUntil } from "../ports/runtime.ts";
import { MOST_WAITING } from "./holding.ts";
import type { PullPolicy } from "./live-policy.ts";
import type { MirrorSettings } from "./mirror.ts";
import type { PulledListing } from "./pulled-listing.ts";
import { PullRefused, type RefusalLog } from "./refusals.ts";
import { dateVersions } from "./release-age.ts";
import { whyDenied } from "./rules.ts";
import { SingleFlight } from "./single-flight.ts";
import { type MirrorPorts, PULL_ACTOR } from "./upstream-tree.ts";

const LISTING_LIFETIME = 10 * SECOND;
/** Clients give up on a request after ten seconds. This is how long an answer waits for what it may need. */
export const LONG_WAIT = 6.5 * SECOND;
/** How long it waits for what it can do without. */
export const SHORT_WAIT = 3 * SECOND;
/** How long it waits for an upstream that has just failed. The request goes on, and notices when it is back. */
const GLANCE = SECOND / 100;
/** After a slow answer, what is stored is listed after a glance for this long, or until an answer comes. */
const SLOW_UPSTREAM_PAUSE = 30 * SECOND;
const RETRIED_AT_ONCE = 3;
const NOTHING_LISTED: RemoteListing = { versions: [], malformed: 0, warnings: [] };
export const PRIVATE_NAMESPACE = "Its namespace is private, so no upstream is asked for it.";
const PROBE_NAMESPACE = "tofu-registry-probe" as Name;
const ZIPS_AT_ONCE = 8;
const VERSIONS_REMEMBERED = 20_000;

/** Whom an upstream is used for. */
export interface Caller {
  /** As the audit log names them, if they are known. */
  actor?: string;
  /** Whether they may fetch a version that waits for approval. */
  isReviewer?: boolean;
  /** Whether a list offers them those too. */
  isOfferedPending?: boolean;
}

export interface Retry {
  version: string;
  /** A fetch of the same name counts as a try. */
  what: string;
  run(): Promise<unknown>;
}

export interface UpstreamOptions {
  client?: RegistryClient;
  waitUntil?: WaitUntil;
  isPrivate: MirrorSettings["isPrivate"];
  refusals: RefusalLog;
  /** Why a configured upstream has no client here. */
  whyNotAsked?: string;
  caller?: Caller;
}

/** What all callers of one upstream share. */
class Memory {
  readonly flights = new SingleFlight();
  /** When each thing was last tried, so that one that keeps failing is not fetched for every request. */
  readonly triedAt = new LRUCache<string, number>({ max: 1000 });
  /** When each list last failed. Asking again takes a while, with its retries. */
  readonly failedAt = new LRUCache<string, number>({ max: 1000 });
  readonly listings = new LRUCache<string, { listing?: RemoteListing; at: number }>({
    maxSize: VERSIONS_REMEMBERED,
    sizeCalculation: ({ listing }) => 1 + (listing?.versions.length ?? 0),
  });
  /** The same for each request, so that its answer is remembered as a real name's is. */
  readonly probes = new LRUCache<string, Address>({ max: 1000 });
  pausedUntil = 0;
  /** Bounds the connections, and the disk that unchecked downloads take. */
  readonly queueDownload = limitAsync((download: () => Promise<void>) => download(), ZIPS_AT_ONCE);
}

/** One other registry: what is stored from it and, if it is configured, the way to ask it. */
export class Upstream {
  readonly host: Host;
  readonly store: UpstreamStore;
  readonly client: RegistryClient | undefined;
  /** Whether it is named with --upstream. */
  readonly isConfigured: boolean;
  /** Whether its new versions wait for approval. */
  readonly needsApproval: boolean;
  readonly caller: Caller;
  readonly flights: SingleFlight;
  readonly queueDownload: Memory["queueDownload"];

  constructor(
    readonly ports: MirrorPorts,
    store: UpstreamStore,
    readonly policy: PullPolicy,
    private readonly options: UpstreamOptions,
    private readonly memory = new Memory(),
  ) {
    this.host = store.host;
    this.client = options.client;
    this.isConfigured = options.client !== undefined || options.whyNotAsked !== undefined;
    this.needsApproval = policy.reviewed.includes(store.host);
    this.caller = options.caller ?? {};
    const mostWaiting = this.caller.isReviewer ? Infinity : MOST_WAITING;
    this.store = { ...store, mostWaiting: this.needsApproval ? mostWaiting : undefined };
    this.flights = memory.flights;
    this.queueDownload = memory.queueDownload;
  }

  under(policy: PullPolicy): Upstream {
    return new Upstream(this.ports, this.store, policy, this.options, this.memory);
  }

  usedBy(caller: Caller): Upstream {
    return new Upstream(this.ports, this.store, this.policy, { ...this.options, caller }, this.memory);
  }

  /** The same upstream, with what is stored and no way to ask for more. */
  storedOnly(whyNotAsked: string): Upstream {
    if (!this.client) return this;
    const store = { ...this.store, needsToken: undefined };
    return new Upstream(this.ports, store, this.policy, { ...this.options, client: undefined, whyNotAsked });
  }

  /** For work that no client asked for, such as `gc`. */
  async requireAskable({ namespace }: Address): Promise<void> {
    if (await this.options.isPrivate(namespace)) throw new RegistryError("not-found", PRIVATE_NAMESPACE);
  }

  nameOf(address: Address, version?: string): string {
    return `${this.host}/${formatAddress(address)}${version ? ` ${version}` : ""}`;
  }

  /** The name to put in a link or a command. It differs from `nameOf` only for a host with no dot or port. */
  addressOf(address: Address): string {
    return joinHost(this.host, formatAddress(address));
  }

  whyDenied(address: Address, version?: string): string | undefined {
    return whyDenied(this.policy, this.host, address, version);
  }

  isAllowed(address: Address, version?: string): boolean {
    return this.whyDenied(address, version) === undefined;
  }

  requireAllowed(address: Address, version?: string): void {
    const reason = this.whyDenied(address, version);
    if (reason) throw new PullRefused({ subject: this.nameOf(address), version, cause: "rule", reason });
  }

  noteLeftOut(address: Address, listing: PulledListing): Promise<void> {
    return this.options.refusals.noteLeftOut(this.nameOf(address), listing, this.caller.actor);
  }

  unavailable(address: Address, version?: string, reason = "Check the address and the version."): RegistryError {
    return new RegistryError("not-found", `${this.nameOf(address, version)} is not available here. ${reason}`);
  }

  requireClient(address: Address, version: string): RegistryClient {
    if (this.client) return this.client;
    const { whyNotAsked = `${this.host} is not an upstream. Import a bundle with it.` } = this.options;
    throw this.unavailable(address, version, `It is not stored here. ${whyNotAsked}`);
  }

  /** What the upstream lists, or undefined if it lacks the package or is not configured. */
  async listing(address: Address): Promise<RemoteListing | undefined> {
    const { client, ports } = this;
    if (!client) return undefined;
    const key = spellingOf(address);
    const known = this.memory.listings.get(key);
    if (known && ports.clock.now() - known.at < LISTING_LIFETIME) return known.listing;
    return this.fetching(address, undefined, `list of ${key}`, async () => {
      const listing = await client.versions(address).catch(unlessMissingThere);
      if (listing && this.policy.minAge > 0) await dateVersions(this, address, listing.versions);
      this.memory.listings.set(key, { listing, at: ports.clock.now() });
      this.memory.pausedUntil = 0;
      return listing;
    });
  }

  /** Takes as long as asking for a package that the upstream lacks, and fails as that would, without sending its name. */
  async askAsIfMissing(address: Address): Promise<undefined> {
    const name = crypto.randomUUID() as Name;
    const parts = address.kind === "module" ? { kind: address.kind, system: "any" as Name } : { kind: address.kind };
    const probe = this.memory.probes.get(spellingOf(address)) ?? { ...parts, namespace: PROBE_NAMESPACE, name };
    this.memory.probes.set(spellingOf(address), probe);
    await this.listing(probe).catch((error: unknown) => {
      if (!(error instanceof RegistryError)) throw error;
      const message = error.message.replaceAll(formatAddress(probe), formatAddress(address));
      throw new RegistryError(error.code, message, { retryAfter: error.retryAfter });
    });
  }

  /** For when something is stored. Undefined if the upstream is down, slow or not configured. */
  async listingIfUp(address: Address, wait = LONG_WAIT): Promise<RemoteListing | undefined> {
    const { client, ports } = this;
    if (!client) return undefined;
    const [key, now] = [spellingOf(address), ports.clock.now()];
    const asking = this.listing(address).then(
      (listing) => {
        this.memory.failedAt.delete(key);
        return { listing: listing ?? NOTHING_LISTED };
      },
      (error: unknown) => {
        this.memory.failedAt.set(key, ports.clock.now());
        if (error instanceof RemoteError && error.failure === "unreachable")
          this.memory.pausedUntil = Math.max(this.memory.pausedUntil, ports.clock.now() + LISTING_LIFETIME);
        return { listing: undefined };
      },
    );
    const seemsDown =
      now < this.memory.pausedUntil || now - (this.memory.failedAt.get(key) ?? -Infinity) < LISTING_LIFETIME;
    const answer = await within(seemsDown ? GLANCE : wait, asking);
    if (!answer && !seemsDown && wait === LONG_WAIT) this.memory.pausedUntil = ports.clock.now() + SLOW_UPSTREAM_PAUSE;
    return answer?.listing;
  }

  /** Gives some fetches another try, each at most once a minute. Returns whether any was tried. */
  async retry(address: Address, tries: readonly Retry[]): Promise<boolean> {
    const since = this.ports.clock.now() - MINUTE;
    const keyOf = ({ version, what }: Retry): string => `${this.nameOf(address, version)} ${what}`;
    const due = tries
      .filter((one) => (this.memory.triedAt.get(keyOf(one)) ?? 0) <= since)
      .sort(newestFirst)
      .slice(0, RETRIED_AT_ONCE);
    for (const one of due) this.memory.triedAt.set(keyOf(one), this.ports.clock.now());
    if (due.length === 0) return false;
    const trying = Promise.allSettled(due.map(({ run }) => run()));
    // No client asks for a version that is not listed, so nothing else would finish the try.
    this.options.waitUntil?.(trying);
    await within(SHORT_WAIT, trying);
    return true;
  }

  isOldEnough({ time = 0 }: RemoteVersion): boolean {
    return this.policy.minAge === 0 || time + this.policy.minAge <= this.ports.clock.now();
  }

  /** The upstream's entry for a version that is not stored yet, if it may be fetched. */
  async requireListed(address: Address, version: string): Promise<RemoteVersion> {
    this.requireClient(address, version);
    const entry = (await this.listing(address))?.versions.find((listed) => listed.version === version);
    if (!entry) throw this.unavailable(address, version, `${this.host} does not list it.`);
    if (this.isOldEnough(entry)) return entry;
    const until = isoTime((entry.time ?? 0) + this.policy.minAge);
    throw this.unavailable(address, version, `This registry holds new releases back, and this one until ${until}.`);
  }

  /** Runs a fetch once for all who wait for it. A failure is logged, since clients seldom show an answer's text. */
  fetching<T>(address: Address, version: string | undefined, what: string, work: () => Promise<T>): Promise<T> {
    const name = this.nameOf(address, version);
    return this.flights.run(`${name} ${what}`, async () => {
      try {
        this.memory.triedAt.set(`${name} ${what}`, this.ports.clock.now());
        return await work();
      } catch (error) {
        const { refusals, caller: { actor } = {} } = this.options;
        const refused = { subject: this.nameOf(address), version, reason: messageOf(error) };
        if (error instanceof Refusal) {
          // A refused release is recorded in its package's file, which logs it.
          const audit = what === "release" ? undefined : { action: "download-refused", actor: actor ?? PULL_ACTOR };
          await refusals.note({ ...refused, cause: "gate" }, actor, audit);
          this.ports.log.warn(`${name} was refused: ${error.message}`);
          throw new RegistryError("upstream-unavailable", `${name} was refused: ${error.message}`, { cause: error });
        }
        if (error instanceof RemoteError) {
          this.memory.listings.delete(spellingOf(address));
          if (address.namespace !== PROBE_NAMESPACE) await refusals.note({ ...refused, cause: "upstream" }, actor);
          this.ports.log.warn(`${name} could not be fetched: ${messageOf(error)}`);
        }
        throw error;
      }
    });
  }
}
