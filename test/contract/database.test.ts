import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { treeFileAt } from "../../registry/domain/tree-paths.ts";
import { setOf, sql } from "../../registry/storage/sql/driver.ts";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import { createSqlAccessStore } from "../../registry/storage/sql/sql-access-store.ts";
import { createSqlAuditLog } from "../../registry/storage/sql/sql-audit-log.ts";
import { createSqlAuthorStores } from "../../registry/storage/sql/sql-author-stores.ts";
import { createSqlCrawlStore } from "../../registry/storage/sql/sql-crawl-store.ts";
import { createSqlDocsStore } from "../../registry/storage/sql/sql-docs-store.ts";
import { createSqlIndex, prepareIndex } from "../../registry/storage/sql/sql-index.ts";
import { createSqlSearch, prepareSearch } from "../../registry/storage/sql/sql-search.ts";
import { createSqlSweepLedger } from "../../registry/storage/sql/sql-sweep-ledger.ts";
import { STATE_MIGRATIONS } from "../../registry/storage/sql/state-migrations.ts";
import { deriveContent } from "../../registry/tree/index-content.ts";
import { importedProvider } from "../../testkit/trees.ts";
import { DATABASE_PLATFORMS, useAdapters } from "./adapters.ts";

const times = <T>(count: number, make: (n: number) => T) => Array.from({ length: count }, (_, n) => make(n));
const atOnce = async <T>(work: (n: number) => Promise<T>) => (await Promise.all(times(4, work))).filter(Boolean);

describe.each(DATABASE_PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);
  const query = (text: string) => it.driver.query(sql.raw(text));
  beforeAll(async () => {
    await Promise.all(times(2, () => migrate(it.driver, STATE_MIGRATIONS)));
    await prepareIndex(it.driver);
    await prepareSearch(it.driver);
    await query("CREATE TABLE pairs (id INTEGER PRIMARY KEY, value)");
  });

  test("a state from a newer version is refused", async () => {
    await expect(migrate(it.driver, STATE_MIGRATIONS.slice(1))).rejects.toThrow("newer tofu-registry");
  });

  test("a batch is all or nothing", async () => {
    const statements = [
      "INSERT INTO pairs VALUES (1, 1)",
      "UPDATE pairs SET value = 2",
      "INSERT INTO pairs VALUES (1, 3)",
    ];
    await expect(async () => it.driver.batch(statements.map(sql.raw))).rejects.toThrow("UNIQUE");
    expect(await query("SELECT * FROM pairs")).toEqual([]);
  });

  test("a batch of upserts keeps each value, and the last write to a row wins", async () => {
    const value = fc.oneof(fc.string({ unit: "grapheme" }), fc.json(), fc.maxSafeInteger(), fc.constant(null));
    const rows = fc.sample(fc.tuple(fc.nat(300), value), { seed: 6, numRuns: 600 });
    await it.driver.batch([
      { into: "pairs (id, value)", rows, onConflict: "(id) DO UPDATE SET value = excluded.value" },
    ]);
    expect(new Map(await query("SELECT * FROM pairs"))).toEqual(new Map(rows));
  });

  test("a bulk insert takes no rows, more than fit in one value, and a row that would not fit as JSON", async () => {
    const values = [...times(9, () => "€".repeat(100_000)), '"'.repeat(1_900_000), "last"];
    const [into, rows] = ["pairs (id, value)", values.map((value, n) => [1000 + n, value])];
    await it.driver.batch([
      { into, rows: [] },
      { into, rows },
    ]);
    const lengths = await query("SELECT length(value) FROM pairs WHERE id >= 1000 ORDER BY id");
    expect(lengths.flat()).toEqual(values.map(({ length }) => length));
  });

  test("a set matches exactly its members, whatever their characters and however many", async () => {
    const members = ['a"b', "a\\b", "é😀", "", "7", "__proto__", "a\nb"];
    const rows = [...members, "other", "0"].map((value, n) => [2000 + n, value]);
    await it.driver.batch([{ into: "pairs (id, value)", rows }]);
    const among = async (values: string[]) =>
      (
        await it.driver.query(
          sql`SELECT value FROM pairs WHERE id >= ${2000} AND value IN ${setOf(values)} ORDER BY id`,
        )
      ).flat();
    expect([await among([...members, ...times(500, (n) => `x${n}`)]), await among([])]).toEqual([members, []]);
  });

  test("the index replaces a file's rows together, and keeps them while the file is invalid", async () => {
    const index = createSqlIndex(it.driver);
    const [path, address] = ["providers/a/acme/long.json", parseAddress("acme/long")];
    async function put(stamp: string, count: number) {
      const file = importedProvider("acme/long", ...times(count, (n) => `1.${n}.0`));
      await index.put([{ path, stamp, ...(await deriveContent(treeFileAt(path), encodeText(JSON.stringify(file)))) }]);
    }
    const before = await index.generation();
    await put("a", 1500);
    expect((await index.release(address, "1.1499.0")).record).toMatchObject(
      importedProvider("acme/long", "1.1499.0").versions[0],
    );
    await put("b", 2);
    await index.put([{ path, stamp: "c", problem: "Broken." }]);
    expect(await index.release(address, "1.1499.0")).toBeUndefined();
    expect((await index.provider(address)).versions).toHaveLength(2);
    expect([await index.problems(), await index.stampsAfter("", 5)]).toEqual([
      [{ path, problem: "Broken." }],
      [{ path, stamp: "c" }],
    ]);
    expect(await index.totals()).toMatchObject({ providers: 1, providerVersions: 2, invalidFiles: 1 });
    const prefixes = [["providers/", "providers/a/ac"], ["providers/a/ac/"], []];
    expect(await Promise.all(prefixes.map(index.filesUnder))).toEqual([[{ path, versions: 2 }], [], []]);
    await index.remove([path]);
    expect([await index.provider(address), await index.release(address, "1.0.0")]).toEqual([undefined, undefined]);
    expect(await index.generation()).toBe(before + 4);
  });

  test("the audit log keeps its order, and is read by namespace and in pages", async () => {
    const log = createSqlAuditLog(it.driver);
    const event = (subject: string, n: number) => ({ time: "t", actor: "a", action: "x", subject, version: `${n}` });
    await log.append([...times(250, (n) => event("acme/widget", n)), event("acme-inc/widget", 0)]);
    const page = await log.read({ subject: "acme", limit: 2 });
    expect(page).toMatchObject([{ version: "249", detail: undefined }, { version: "248" }]);
    expect(await log.read({ subject: "acme/widget", before: page[1].id, limit: 1000 })).toHaveLength(248);
  });

  test("the crawl store takes many records, and loses no request that comes during a visit", async () => {
    const store = createSqlCrawlStore(it.driver);
    const addresses = times(250, (n) => `acme/p${n}`);
    await store.put(
      addresses.map((address, n) => ({ address, repositoryId: 2 ** 40 + n, problem: n ? undefined : "Gone." })),
    );
    await store.markChecked(addresses, 1.7e12);
    expect([...(await store.get(addresses)).values()].map(({ checkedAt }) => checkedAt)).toEqual(
      times(250, () => 1.7e12),
    );
    expect(await store.ofRepositories([2 ** 40 + 7, 1])).toEqual([{ address: "acme/p7", repositoryId: 2 ** 40 + 7 }]);
    await store.request({ address: "acme/p1", dueAt: 10, tag: "v1" });
    const [first] = await store.dueRequests(10, 5);
    await store.request({ address: "acme/p1", dueAt: 20, tag: "v2" });
    await store.settle(first);
    expect(await store.dueRequests(10, 5)).toMatchObject([{ tags: ["v1", "v2"] }]);
    expect(await store.health()).toEqual({ failing: 1, failingDocs: 0, queued: 1, oldestCheckAt: 1.7e12 });
    await store.recordSweep({ packages: 250 });
    expect([first.serial, await store.recentSweeps(5)]).toEqual([1, [{ packages: 250 }]]);
  });

  test("the crawl store keeps a problem's first time, and tells failed sweeps from good ones", async () => {
    const store = createSqlCrawlStore(it.driver);
    const sweep = { task: "sweep", cause: "flaky", problem: "Down.", since: 1.7e12 };
    const docs = { ...sweep, task: "docs", address: "acme/docs", version: "1.0.0" };
    const reports = [sweep, { ...sweep, since: 1.8e12 }, { ...sweep, problem: "Still down.", since: 1.9e12 }, docs];
    const news: boolean[] = [];
    for (const report of reports) news.push(await store.reportProblem(report));
    expect(news).toEqual([true, false, true, true]);
    expect([await store.problems(), await store.failingDocs(9)]).toEqual([
      [{ ...sweep, problem: "Still down." }],
      [docs],
    ]);
    await store.clearProblem("sweep");
    expect(await store.problems("acme/docs")).toEqual([docs]);
    await store.forget(["acme/docs"]);
    expect(await store.problems("acme/docs")).toEqual([]);
    for (const summary of [{ startedAt: 1 }, { startedAt: 2, problem: "Down." }]) await store.recordSweep(summary);
    expect(await store.lastSweep()).toEqual({ startedAt: 1 });
  });

  test("the sweep ledger gives a sweep, a piece, a result and a lease to one caller each", async () => {
    const ledger = createSqlSweepLedger(it.driver);
    expect(await atOnce(() => ledger.open(["a", "b"], 0, 100))).toEqual([[0, 1]]);
    expect(await atOnce(() => ledger.claim(0, 10, 200))).toEqual([{ id: 0, work: "a", tally: 0, claims: 1 }]);
    expect(await ledger.takeOverdue(150, 300)).toEqual([1]);
    expect(await ledger.claim(0, 200, 400)).toMatchObject({ claims: 2 });
    await ledger.release(0, 5);
    await ledger.release(1, 1, "rest");
    expect([await ledger.claim(0, 500, 600), await ledger.close()]).toEqual([undefined, undefined]);
    expect(await ledger.claim(1, 201, 600)).toMatchObject({ work: "rest", tally: 1 });
    await ledger.release(1, 7);
    expect(await atOnce(() => ledger.close())).toEqual([[5, 7]]);
    expect(await atOnce(() => ledger.lease("x", 0, 10))).toEqual([true]);
    expect([await ledger.lease("x", 9, 20), await ledger.lease("x", 10, 20)]).toEqual([false, true]);
    await ledger.add(["c"], 0);
    expect(await ledger.takeOverdue(0, 10)).toHaveLength(1);
  });

  test("the access store hands out a code once, and agrees on a secret", async () => {
    const store = createSqlAccessStore(it.driver);
    const credential = { hash: "h", name: "ci", content: { kind: "token", grant: {} }, createdAt: 1 };
    expect(await atOnce((n) => store.addCredential({ ...credential, hash: n ? `h${n}` : "h" }))).toEqual([true]);
    const [{ hash }] = await store.credentials();
    expect(await atOnce(() => store.takeCredential(hash))).toMatchObject([{ name: "ci" }]);
    expect(new Set(await atOnce((n) => store.secret("s", `candidate ${n}`))).size).toBe(1);
  });

  test("a trust rule is added once, and keeps the first subject that it is pinned to", async () => {
    const store = createSqlAccessStore(it.driver);
    const rule = await store.addRule({ repository: "acme/widget" });
    expect(await store.rules()).toEqual([rule]);
    expect([await store.pinRule(rule.id, "7"), await store.pinRule(rule.id, "8")]).toEqual(["7", "7"]);
    await store.removeRule(rule.id);
    expect(await store.pinRule(rule.id, "7")).toBeUndefined();
  });

  test("the authors' stores count, expire and decide atomically", async () => {
    const { rates, submissions } = createSqlAuthorStores(it.driver);
    expect((await atOnce(() => rates.count("alice", 100, 1))).sort()).toEqual([1, 2, 3, 4]);
    const store = createSqlAccessStore(it.driver);
    for (const kind of ["session", "login"])
      await store.addCredential({ hash: kind, name: kind, content: { kind }, createdAt: 1, expiresAt: 10 });
    const left = async (now: number) => {
      await store.pruneCredentials("session", now);
      return (await Promise.all(["session", "login"].map(store.credential))).map((found) => found?.name);
    };
    expect([await left(5), await left(11)]).toEqual([
      ["session", "login"],
      [undefined, "login"],
    ]);
    const who = { submitter: "alice", submitterId: "1", submittedAt: 1 };
    const submission = { ...who, repository: "a/b", repositoryId: 1, address: "a/b", state: "pending" } as const;
    const added = await atOnce(() => submissions.add(submission));
    expect([added.length, await submissions.find({}, 5)]).toEqual([1, added]);
    const [{ id }] = added;
    expect(await atOnce(() => submissions.accept(id, "acme/cloud"))).toEqual([true]);
  });

  test("a form's result is its sender's alone, until it expires or newer ones replace it", async () => {
    const { formResults } = createSqlAuthorStores(it.driver);
    const put = (id: string, sender: string, now: number) =>
      formResults.put({ id, sender, sealed: id, expiresAt: now + 10 }, 2, now);
    const held = (sender: string, now: number) =>
      Promise.all([..."abcd"].map((id) => formResults.get(id, sender, now)));
    await put("a", "bob", 0);
    for (const [now, id] of [..."bcd"].entries()) await put(id, "alice", now);
    expect((await held("alice", 3)).join()).toBe(",,c,d");
    expect([(await held("bob", 9)).join(), (await held("bob", 10)).join()]).toEqual(["a,,,", ",,,"]);
    await put("e", "carol", 10);
    expect((await held("bob", 0)).join()).toBe(",,,");
  });

  test("a search index of an earlier format is started afresh", async () => {
    const earlier = [
      "DROP TABLE search_vocabulary",
      "DROP TABLE search_census",
      "ALTER TABLE search_packages RENAME COLUMN parts TO resources",
      `UPDATE search_meta SET format = 3, progress = '{"revision":"1","complete":true}'`,
    ];
    await it.driver.batch(earlier.map(sql.raw));
    await prepareSearch(it.driver);
    const search = createSqlSearch(it.driver);
    expect((await search.progress()).complete).toBe(false);
    expect([await search.words(["a"]), await search.parts(["a/b"], 1), await search.census()]).toEqual([
      [],
      new Map(),
      undefined,
    ]);
  });

  test("search finds by the start of a word, highest ranked first, and docs settle their request", async () => {
    const search = createSqlSearch(it.driver);
    const entry = (name: string, weight: number) => {
      return {
        path: name,
        stamp: "s",
        parts: "",
        summary: { address: `acme/${name}`, kind: "provider", versions: 1, weight, ownWeight: 20 - weight },
      };
    };
    await search.update({ put: [entry("cloudy", 1), entry("cloudflare", 9), entry("rain", 5)] });
    expect(await search.find({ terms: [[{ words: ["cloud"], form: "start" }]] }, 5)).toMatchObject([
      { address: "acme/cloudflare" },
      { address: "acme/cloudy" },
    ]);
    const narrowings = [
      { within: ["acme/cloudy", "acme/cloudflare", "acme/rain"] },
      { within: ["acme/rain", "acm"] },
      { within: [] },
      { except: ["acme/rain"] },
    ];
    expect(await Promise.all(narrowings.map((only) => search.count({ terms: [], ...only })))).toEqual([3, 1, 0, 2]);
    expect(await search.find({ terms: [], within: ["acme/cloudflare", "acme/rain"] }, 5)).toMatchObject([
      { address: "acme/rain" },
      { address: "acme/cloudflare" },
    ]);
    expect((await search.words(["c", "r"])).join(" ")).toBe("cloudflare,1 cloudy,1 rain,1");
    expect(await search.words(["a", "c"], ["acme/rain"])).toEqual([["acme", 1]]);
    await search.update({ remove: ["cloudy", ...times(600, (n) => `gone${n}`)] });
    expect(await search.count({ terms: [], namespace: "acme" })).toBe(2);

    const [docs, key] = [createSqlDocsStore(it.driver), { address: "acme/rain", version: "1.0.0" }];
    const [greedy, modest] = [
      { ...key, visitor: "a" },
      { ...key, version: "2.0.0", visitor: "b" },
    ];
    expect([await docs.request(greedy), await docs.request(greedy)]).toEqual(["added", "known"]);
    await docs.request(modest);
    for (const visitor of ["a", "a", "c", "crawl"]) await docs.spend(visitor, 7, 5);
    expect(await docs.spending("a", -1)).toEqual([{ hour: 0, readersBytes: 21, ownBytes: 14, ownFetches: 2 }]);
    expect(await docs.requests(5)).toEqual([modest, greedy]);
    await docs.dropRequest(modest);
    await docs.put({ ...modest, attemptedAt: 4, bytes: 0, isOutage: true });
    expect(await docs.lastFetch(0)).toMatchObject({ isOutage: true });
    await docs.put({ ...key, attemptedAt: 5, bytes: 10, manifest: "m" });
    expect([await docs.requests(5), await docs.storedVersions(key.address)]).toEqual([[], ["1.0.0"]]);
  });
});
