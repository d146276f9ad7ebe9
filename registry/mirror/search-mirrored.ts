import { flatMapAsync, mapAsync, once } from "es-toolkit";
import { LRUCache } from "lru-cache";
import { permits } from "../auth/permissions.ts";
import type { Privacy } from "../auth/privacy.ts";
import { isListed } from "../catalog/describe-package.ts";
import type { Principal } from "../domain/access/grants.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type Host, joinHost } from "../domain/host.ts";
import { groupBy } from "../domain/lists.ts";
import { countWords, type IndexedWords, indexedWords, matchesTerm } from "../domain/search-words.ts";
import { SECOND } from "../domain/time.ts";
import { addressAt } from "../domain/tree-paths.ts";
import { latestOf } from "../domain/version.ts";
import { listAll, type TreeEntry } from "../ports/tree.ts";
import type { Reading } from "../search/read-query.ts";
import { answerOf, scoreOf } from "../search/score.ts";
import { passes, type SearchHit } from "../search/search-packages.ts";
import type { Source } from "../search/source.ts";
import { weightOf } from "../search/weight.ts";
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
  words: IndexedWords;
  /** Changes with its file, and for a provider with its namespace's keys. */
  stamp: string;
}

type Facts = StoredPackage & { neededToken: boolean };

interface Reader {
  /** The readable packages among those whose words pass the test. */
  read(test: (words: IndexedWords) => boolean): Promise<SearchHit[]>;
  isComplete(): boolean;
}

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

  /** The stored packages that the caller may read and that have a version to install. */
  sourceFor(principal: Principal | undefined): Source {
    const reader = once(() => this.#readerFor(principal));
    return {
      async find({ reading, unknown = [], needs, limit, offset, ...filters }) {
        const terms = reading.terms.filter(({ word }) => !unknown.includes(word));
        const least = needs === "any" ? 1 : terms.length - (needs ? 1 : 0);
        const { read, isComplete } = await reader();
        const found = await read(
          (words) => terms.filter(({ spellings }) => matchesTerm(words, spellings)).length >= least,
        );
        const ranked = found.filter((hit) => passes(hit, filters)).map((hit) => rank(hit, reading));
        ranked.sort((a, b) => b.score - a.score);
        const best = ranked[0] && { score: ranked[0].score, missing: ranked[0].hit.missing ?? [], isPublic: false };
        const hits = ranked.slice(offset, offset + limit).map(({ hit }) => hit);
        return { hits, total: ranked.length, complete: isComplete(), best };
      },
      async has(terms) {
        const found = await (await reader()).read((words) => terms.some((term) => matchesTerm(words, term)));
        return terms.map((term) => found.some((hit) => matchesTerm(indexedWords(hit), term)));
      },
      async words(initials) {
        const all = ({ name, other }: IndexedWords): string[] => [...name, ...other];
        const found = await (await reader()).read((words) => countWords([all(words)], initials).length > 0);
        return countWords(
          found.map((hit) => all(indexedWords(hit))),
          initials,
        );
      },
    };
  }

  async #readerFor(principal: Principal | undefined): Promise<Reader> {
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
      return hit ? [{ ...hit, private: needsPermission || undefined }] : [];
    };

    const upstreams = await mirror.upstreams();
    return {
      read: async (test) => {
        const found: SearchHit[] = [];
        for (const upstream of upstreams) {
          const matching = (await this.#filesOf(upstream)).filter(({ words }) => test(words));
          found.push(...(await mapAsync(matching, (file) => hitOf(upstream, file), { concurrency: AT_ONCE })).flat());
        }
        return found;
      },
      isComplete: () => reads <= MOST_READS,
    };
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
      return address
        ? {
            address,
            words: indexedWords({ address: formatAddress(address) }),
            stamp: [stamp, ...keys.map((key) => key.stamp)].join(),
          }
        : [];
    });
    this.#files.set(host, { files, at });
    return files;
  }
}

function rank(hit: SearchHit, reading: Reading): { hit: SearchHit; score: number } {
  const answer = answerOf(hit, reading);
  const missing = answer.hasPrefix ? [] : reading.terms.filter((_, at) => !answer.worth[at]).map(({ word }) => word);
  const isAddress = reading.address !== undefined && formatAddress(reading.address) === hit.address;
  return {
    hit: {
      ...hit,
      address: joinHost(hit.upstream as Host, hit.address),
      missing: missing.length > 0 ? missing : undefined,
    },
    score: isAddress ? Number.MAX_VALUE : scoreOf(answer, reading, { weight: hit.weight, missing }),
  };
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
  const facts = { address: formatAddress(address), kind: address.kind, trust };
  const versions = listed.map((entry) => entry.version);
  const weight = weightOf({
    ...facts,
    versions,
    namespaceSize: 1,
    isAliased: false,
    hasWarning: deprecated !== undefined,
  });
  return {
    ...facts,
    upstream: upstream.host,
    versions: versions.length,
    version,
    deprecated,
    weight,
    ownWeight: weight,
  };
}
