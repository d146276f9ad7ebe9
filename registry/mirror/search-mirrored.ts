import { flatMapAsync, mapAsync } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { permits } from "../auth/permissions.ts";
import type { Privacy } from "../auth/privacy.ts";
import { isListed } from "../catalog/describe-package.ts";
import type { Principal } from "../domain/access/grants.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { groupBy } from "../domain/lists.ts";
import { wordsOf } from "../domain/package-summary.ts";
import { SECOND } from "../domain/time.ts";
import { addressAt } from "../domain/tree-paths.ts";
import { latestOf } from "../domain/version.ts";
import { listAll, type TreeEntry } from "../ports/tree.ts";
import { scoreOf, termsOf, weightOf, withoutClientNames } from "../search/ranking.ts";
import { passes, type SearchHit, type SearchQuery, type SearchResult } from "../search/search-packages.ts";
import { AT_ONCE } from "../tree/logged-change.ts";
import type { Mirror } from "./mirror.ts";
import { isDeclaredPublic } from "./rules.ts";
import { readStoredPackage, type StoredPackage, underRules } from "./stored-package.ts";
import { wasFetchedWithToken } from "./token-record.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

// An upstream's tree holds only what was used, and has no index. It is searched by its paths, which are addresses.

const FILES_LISTED_FOR = 2 * SECOND;
/** A search reads no more files than this. The next one goes on from there. */
const MOST_READS = 200;

interface TreeFile {
  address: Address;
  /** Changes with its file, and for a provider with its namespace's keys. */
  stamp: string;
}

type Facts = StoredPackage & { neededToken: boolean };

/** One for each server, or each of a Worker's isolates. */
export class MirrorSearch {
  readonly #files = new Map<string, { files: TreeFile[]; at: number }>();
  readonly #facts = new LRUCache<string, Facts>({
    maxSize: 50_000,
    sizeCalculation: ({ versions }) => 1 + versions.length,
  });

  constructor(
    private readonly openMirror: () => Mirror,
    private readonly privacy: Privacy,
  ) {}

  /** The stored packages that the caller may read and that have a version to install, the best matches first. */
  async find(
    principal: Principal | undefined,
    { text, limit, offset, ...filters }: SearchQuery,
  ): Promise<SearchResult> {
    const typed = termsOf(text);
    const terms = withoutClientNames(typed);
    if (terms.length === 0 && text.trim() !== "") return { hits: [], total: 0, complete: true };
    const mirror = this.openMirror();
    await mirror.recordTokens();
    const isClosed = await this.privacy.isClosed();
    let reads = 0;

    const hitOf = async (upstream: Upstream, { address, stamp }: TreeFile): Promise<SearchHit[]> => {
      const [mayRead, isPrivate] = [permits(principal, "read", address), await this.privacy.has(address.namespace)];
      if (!mayRead && (isClosed || isPrivate)) return [];
      const key = `${upstream.nameOf(address)} ${stamp} ${JSON.stringify(upstream.policy.unsigned)}`;
      const facts = this.#facts.get(key) ?? (++reads > MOST_READS ? undefined : await readFacts(upstream, address));
      if (!facts) return [];
      if (!this.#facts.has(key)) this.#facts.set(key, facts);
      const needsPermission =
        isPrivate || (facts.neededToken && !isDeclaredPublic(upstream.policy, upstream.host, address));
      const hit = (mayRead || !needsPermission) && summaryOf(upstream, address, facts);
      return hit && passes(hit, filters) ? [{ ...hit, private: needsPermission || undefined }] : [];
    };

    const found: SearchHit[] = [];
    for (const upstream of await mirror.upstreams()) {
      const matching = (await this.#filesOf(upstream)).filter(({ address }) => {
        const words = wordsOf(`${formatAddress(address)} ${address.kind}`);
        return terms.every((term) => words.some((word) => word.startsWith(term)));
      });
      const hits = await mapAsync(matching, (file) => hitOf(upstream, file), { concurrency: AT_ONCE });
      found.push(...hits.flat());
    }
    const hits = found
      .map((hit) => ({ hit, score: scoreOf(hit, typed) }))
      .sort((a, b) => b.score - a.score)
      .slice(offset, offset + limit)
      .map(({ hit }) => ({ ...hit, address: `${hit.upstream}/${hit.address}` }));
    return { hits, total: found.length, complete: reads <= MOST_READS };
  }

  async #filesOf({ host, store, ports }: Upstream): Promise<TreeFile[]> {
    const [known, at] = [this.#files.get(host), ports.clock.now()];
    if (known && Math.abs(at - known.at) < FILES_LISTED_FOR) return known.files;
    const under = async (...prefixes: string[]): Promise<TreeEntry[]> =>
      flatMapAsync(prefixes, (prefix) => listAll(store.tree, prefix));
    const trust = groupBy(await under("keys/", "namespaces/"), ({ path }) => path.split(/[/.]/)[2]);
    const files = (await under("providers/", "modules/")).flatMap(({ path, stamp }) => {
      const address = addressAt(path);
      const keys = address?.kind === "provider" ? (trust.get(address.namespace) ?? []) : [];
      return address ? { address, stamp: [stamp, ...keys.map((key) => key.stamp)].join() } : [];
    });
    this.#files.set(host, { files, at });
    return files;
  }
}

/** An invalid file has nothing to install. */
async function readFacts(upstream: Upstream, address: Address): Promise<Facts> {
  try {
    const stored = await readStoredPackage(upstream, address);
    const file = await readMirroredJson(upstream.store, address);
    return { ...stored, neededToken: !file || (await wasFetchedWithToken(upstream.store, file)) };
  } catch (error) {
    if (!(error instanceof RegistryError)) throw error;
    return { versions: [], neededToken: true };
  }
}

function summaryOf(upstream: Upstream, address: Address, stored: StoredPackage): SearchHit | undefined {
  const listed = underRules(upstream, address, stored).filter(isListed);
  const latest = latestOf(listed);
  if (!latest) return undefined;
  const { version, trust, deprecated } = latest;
  const facts = { kind: address.kind, versions: listed.length, trust };
  const weight = weightOf({ ...facts, namespaceSize: 1, isAliased: false, hasWarning: deprecated !== undefined });
  const { host } = upstream;
  return { address: formatAddress(address), upstream: host, ...facts, version, deprecated, weight, ownWeight: weight };
}
