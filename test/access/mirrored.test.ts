import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { MINUTE } from "../../registry/domain/time.ts";
import { CLIENTS, createProject, HOST, useModule } from "../../testkit/clients.ts";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { registryForTest } from "../http/runtimes.ts";
import {
  bytesOf,
  from,
  openRegistry,
  requireToken,
  type Site,
  setVariables,
  startSite,
  tarball,
  UP,
} from "../mirror/support.ts";
import { ADMIN_TOKEN, apiOf, gate, TOKEN_VARIABLE } from "./support.ts";

const OTHER = "other.example.test";
const SECRET = "upstream-secret";
const WITH_TOKEN = { TF_TOKEN_up_example_test: SECRET };

type Get = (path: string, init?: RequestInit) => Promise<Response>;

/** A provider, and a module of the same name. */
async function offer(site: Site, name: string, version = "1.0.0") {
  site.files.set(`/files/${name}.tgz`, await tarball({ "main.tf": `# ${site.url}` }));
  site.module(`${name}/aws`, version, `/files/${name}.tgz`);
  return site.provider(name, version);
}

/** Every route by which a provider and its module are asked for. */
function pathsOf(name: string, host = UP) {
  const protocols = [`/v1`, `/v1/mirror/${host}`].flatMap((base) => [
    `${base}/providers/${name}/versions`,
    `${base}/providers/${name}/1.0.0/download/linux/amd64`,
    `${base}/modules/${name}/aws/versions`,
    `${base}/modules/${name}/aws/1.0.0/download`,
  ]);
  const documents = [host, "localhost"].flatMap((one) =>
    ["index", "1.0.0"].map((file) => `${one}/${name}/${file}.json`),
  );
  const files = [
    `${name}/1.0.0/linux_amd64.zip`,
    `${name}/1.0.0/SHA256SUMS`,
    `${name}/1.0.0/countersigned_SHA256SUMS.sig`,
    `modules/${name}/aws/1.0.0/archive.tar.gz`,
    `modules/${name}/aws/1.0.0/pending-0?terraform-get=1`,
  ];
  const details = [`/v1/providers/${name}`, `/v1/modules/${name}/aws/1.0.0`];
  const mirrored = [...files.map((file) => `${host}/${file}`), ...documents].map((path) => `/v1/mirror/${path}`);
  return [...mirrored, ...protocols, ...details];
}

/** Each route's status, headers and body, with the name left out. */
async function answersFor(get: Get, name: string, init?: RequestInit, paths = pathsOf(name)) {
  const answers: string[] = [];
  for (const path of paths) {
    const response = await get(path, init);
    const answer = `${response.status} ${path} ${[...response.headers].join(" ")} ${await response.text()}`;
    answers.push(answer.replaceAll(name, "NAME"));
  }
  return answers;
}

const statusesIn = (answers: string[]) => [...new Set(answers.map((answer) => Number(answer.slice(0, 3))))];
const statusesFor = async (...request: Parameters<typeof answersFor>) => statusesIn(await answersFor(...request));

async function open(flags: string[], { data, variables = {} }: { data?: string; variables?: object } = {}) {
  setVariables({ TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN, TF_TOKEN_up_example_test: "", ...variables });
  const registry = await openRegistry(flags, { data });
  const api = apiOf("", registry.get as typeof fetch);
  return {
    ...registry,
    api,
    readerOf: async (...targets: string[]) => bearer(await api.token("read", targets)),
    async makePrivate(namespace: string) {
      await api.admin("PUT", `namespaces/${namespace}`);
      registry.pass(MINUTE);
    },
    wouldHide: (address: string) =>
      registry.app.mirror().wouldHide(registry.app.partitions.public, parseAddress(address)),
  };
}

describe("what is fetched with a token", () => {
  test("is for its readers alone, also after a restart without the token, and outsiders never have it used", async () => {
    const site = await startSite();
    await offer(site, "corp/secret");
    requireToken(site, SECRET);
    const first = await open(from(site), { variables: WITH_TOKEN });
    const [reader, neighbour] = [await first.readerOf("corp"), await first.readerOf("corp/other", "team")];
    async function expectMissing({ get }: { get: Get }) {
      for (const caller of [undefined, neighbour]) {
        const answers = await answersFor(get, "corp/secret", caller);
        expect(answers).toEqual(await answersFor(get, "corp/absent", caller));
        expect(statusesIn(answers)).toEqual([404]);
      }
    }
    await expectMissing(first);
    expect(site.requests).toEqual([]);

    const answers = await answersFor(first.get, "corp/secret", reader);
    expect(statusesIn(answers)).toEqual([200]);
    for (const answer of answers) expect(answer).toContain("private, no-store");
    site.requests.length = 0;
    await expectMissing(first);
    expect(site.requests).toEqual([]);

    // Without its token the upstream has someone else's package of that name.
    await offer(site, "corp/secret", "2.0.0");
    for (const flags of [from(site), []]) {
      const later = await open(flags, { data: first.data });
      await expectMissing(later);
      const answers = await answersFor(later.get, "corp/secret", reader);
      expect(statusesIn(answers)).toEqual([200]);
      expect(answers.join()).not.toContain("2.0.0");
    }
    expect(JSON.stringify(site.requests)).not.toContain("corp/secret");
  });

  test.each(["node", "workerd"] as const)("on %s its links are signed, and no cache gives it away", async (runtime) => {
    const site = await startSite();
    const { bytes } = await offer(site, "corp/secret");
    const { get, json, token, output } = await registryForTest(runtime, {
      TOFU_REGISTRY_UPSTREAM: `${UP}=${site.url}`,
      ...WITH_TOKEN,
    });
    const reader = bearer(await token("reader", "read", ["corp"]));
    const download = await json("/v1/providers/corp/secret/1.0.0/download/linux/amd64", reader);
    const { archives } = await json(`/v1/mirror/${UP}/corp/secret/1.0.0.json`, reader);
    const { location } = await json("/v1/modules/corp/secret/aws/1.0.0/download", reader);
    expect(sha256(new Uint8Array(await (await get(download.download_url)).arrayBuffer()))).toBe(sha256(bytes));
    for (const link of [download.shasums_url, download.shasums_signature_url, archives.linux_amd64.url, location]) {
      expect((await get(link)).status, link).toBe(200);
      expect((await get(link.split("?")[0])).status, link).toBe(404);
    }
    expect((await get(download.download_url.replace("linux_amd64", "darwin_arm64"))).status).toBe(404);
    const paths = pathsOf("corp/secret").filter((path) => !path.includes("localhost"));
    expect(await statusesFor(get, "corp/secret", reader, paths)).toEqual([200]);
    expect(await statusesFor(get, "corp/secret", undefined, paths)).toEqual([404]);
    expect(output()).not.toMatch(/"(WARN|ERROR)"/);
  });

  test.skipIf(lacks("tofu", "terraform"))(
    "installs when it is slow to fetch, with no token sent for its files",
    async () => {
      const site = await startSite();
      const archive = await tarball({ "main.tf": "" });
      const { opened: isAsked, open: release } = gate();
      site.module("corp/slow/aws", "1.0.0", "/slow.tgz");
      site.files.set("/slow.tgz", (response) => void isAsked.then(() => response.end(archive)));
      const { get, api } = await open(from(site), { variables: WITH_TOKEN });
      const forFiles = new Set<string | undefined>();
      const front = await listenOn(async ({ url = "", method, headers: { authorization, host } }, response) => {
        if (url.includes("/v1/mirror/")) forFiles.add(authorization);
        if (url.includes("/pending-")) release();
        const answer = await get(`http://${host}${url}`, { method, headers: authorization ? { authorization } : {} });
        response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await bytesOf(answer));
      });
      const options = { registryUrl: front.url, env: { [TOKEN_VARIABLE]: await api.token("read", ["corp"]) } };
      const inits = CLIENTS.map((client) => createProject(client, useModule(`${HOST}/corp/slow/aws`), options).init());
      for (const { code, output } of await Promise.all(inits)) expect(code, output).toBe(0);
      expect([...forFiles]).toEqual([undefined]);
    },
  );

  test("is open where the operator declares it public, and only for so long", async () => {
    const site = await startSite();
    for (const name of ["hashicorp/aws", "corp/secret"]) await offer(site, name);
    requireToken(site, SECRET);
    const { get, data } = await open([...from(site), "--upstream-public", `${UP}/hashicorp`], {
      variables: WITH_TOKEN,
    });
    expect(await statusesFor(get, "hashicorp/aws")).toEqual([200]);
    expect(await statusesFor(get, "corp/secret")).toEqual([404]);
    expect(await statusesFor((await open([], { data })).get, "hashicorp/aws")).toEqual([404]);
    expect(await statusesFor((await open(["--upstream-public", UP], { data })).get, "hashicorp/aws")).toEqual([200]);
    await expect(open(["--upstream-public", `${UP}/a/b@1`])).rejects.toThrow("all its versions");
  });

  test("what an earlier release stored needs permission once its upstream has had a token, and what is known to be public does not", async () => {
    const site = await startSite();
    for (const name of ["corp/old", "open/known"]) await offer(site, name);
    const { get, data } = await open(from(site));
    for (const name of ["corp/old", "open/known"]) await answersFor(get, name);
    for (const path of ["providers/c/corp/old.json", "modules/c/corp/old/aws.json"]) {
      const file = join(data, ".registry/upstreams", UP, path);
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), needs_token: undefined }));
    }
    expect(await statusesFor(get, "corp/old")).toEqual([200]);

    const withToken = await open(from(site), { data, variables: WITH_TOKEN });
    expect(await statusesFor(withToken.get, "open/known", await withToken.readerOf("open"))).toEqual([200]);
    for (const { get } of [withToken, await open(from(site), { data })]) {
      expect(await statusesFor(get, "open/known")).toEqual([200]);
      expect(await statusesFor(get, "corp/old")).toEqual([404]);
    }

    await offer(site, "open/known", "1.1.0");
    withToken.pass(MINUTE);
    await withToken.get("/v1/modules/open/known/aws/1.1.0/download", await withToken.readerOf("open"));
    expect((await withToken.get(`/v1/mirror/${UP}/modules/open/known/aws/1.1.0/archive.tar.gz`)).status).toBe(404);
    expect(withToken.logged.join()).toContain("open/known/aws now needs permission");
  });

  test.each(["first", "last"])(
    "never gives way to another upstream's namesake, with its own named %s",
    async (order) => {
      const [site, other] = [await startSite(), await startSite()];
      for (const one of [site, other]) await offer(one, "corp/secret");
      const flags = order === "first" ? [...from(site), ...from(other, OTHER)] : [...from(other, OTHER), ...from(site)];
      const { get, readerOf } = await open(flags, { variables: WITH_TOKEN });
      const [reader, path] = [await readerOf("corp"), "/v1/modules/corp/secret/aws/1.0.0/download"];
      if (order === "last") await get(path.replace("/v1", `/v1/mirror/${UP}`), reader);
      expect((await get(path)).status).toBe(404);
      expect((await (await get(path, reader)).json()).location).toContain(UP);
      expect((await get(path)).status).toBe(404);
      expect(JSON.stringify(other.requests)).not.toContain("corp");
    },
  );

  test("is not reached through a package that names its link or its checksum", async () => {
    const site = await startSite();
    const { answer } = await offer(site, "corp/secret");
    const variables = { ...WITH_TOKEN, TOFU_REGISTRY_PUBLIC_URL: "https://localhost" };
    const { get, readerOf } = await open(from(site), { variables });
    await answersFor(get, "corp/secret", await readerOf("corp"));
    const team = await readerOf("team");

    site.module("team/link/aws", "1.0.0", `https://localhost/v1/mirror/${UP}/modules/corp/secret/aws/1.0.0/pending-0`);
    const linked = await get("/v1/modules/team/link/aws/1.0.0/download", team);
    expect(`${linked.status} ${await linked.text()}`).toMatch(/^502 .*leads back to this registry/);

    const copy = site.provider("team/copy", "1.0.0", { platforms: ["linux_amd64"] });
    copy.answer.shasum = answer.shasum;
    site.files.set(copy.sums, Buffer.from(`${answer.shasum}  ${copy.answer.filename}\n`));
    expect((await get(`/v1/mirror/${UP}/team/copy/1.0.0/linux_amd64.zip`, team)).status).toBe(502);
  });

  test("is not in the log of an admin whose pattern matches its host", async () => {
    const site = await startSite();
    await offer(site, "corp/secret");
    const { get, api, readerOf } = await open(from(site), { variables: WITH_TOKEN });
    await answersFor(get, "corp/secret", await readerOf("corp"));
    const logFor = (token: string) => get(`/api/v1/admin/log?subject=${UP}`, bearer(token));
    expect(await (await logFor(ADMIN_TOKEN)).text()).toContain("corp/secret");
    expect((await logFor(await api.token("admin", ["up*"]))).status).toBe(403);
  });

  test("is not named on the health page when it is damaged", async () => {
    const { get, ports } = await open([]);
    const damage = { collection: UP, subject: `${UP}/corp/secret`, version: "1.0.0", files: [], remedy: UP, since: 0 };
    await ports.damage.replace(UP, damage.subject, [{ ...damage, isUnlisted: false }]);
    const [health, metrics] = await Promise.all(["/health", "/metrics"].map(async (path) => (await get(path)).text()));
    expect(health).toContain("Mirrored packages");
    expect(health + metrics).not.toMatch(/corp\/secret|up\.example/);
  });
});

test("an outsider cannot tell a private name from a missing one, and no upstream learns it", async () => {
  const site = await startSite();
  const first = await open([]);
  await first.makePrivate("corp");
  await first.api.publish(ADMIN_TOKEN, "corp/secret/aws");
  // A package that is new to a closed registry is private, in a namespace that is not.
  await first.app.adapters.accessStore.setClosed(true);
  first.pass(MINUTE);
  await first.api.publish(ADMIN_TOKEN, "open/hidden/aws");
  await first.app.adapters.accessStore.setClosed(false);
  const { get, pass } = await open(from(site), { data: first.data });

  async function expectAlike(status: number) {
    pass(MINUTE);
    const missing = await answersFor(get, "gone/absent");
    expect(statusesIn(missing)).toEqual([status]);
    for (const name of ["corp/secret", "corp/absent", "open/hidden"])
      expect(await answersFor(get, name)).toEqual(missing);
  }
  await expectAlike(404);
  expect(JSON.stringify(site.requests)).not.toMatch(/corp|secret/);

  for (const name of ["corp/secret", "open/hidden"]) await offer(site, name);
  pass(MINUTE);
  expect(await answersFor(get, "corp/secret")).toEqual(await answersFor(get, "gone/absent"));
  const own = (name: string) => pathsOf(name).filter((path) => path.startsWith("/v1/modules"));
  expect(await answersFor(get, "open/hidden", undefined, own("open/hidden"))).toEqual(
    await answersFor(get, "gone/absent", undefined, own("gone/absent")),
  );

  // Unlike an outage, a refusal is not tried again, which would take seconds for each route.
  site.files.get = () => (response) => response.writeHead(403).end();
  await expectAlike(502);
});

test("a namespace that becomes private keeps what is stored for its readers, and no upstream is asked for more", async () => {
  const site = await startSite();
  await offer(site, "corp/net");
  site.module("corp/ssh/aws", "1.0.0", "git::ssh://git@git.example.test/corp/ssh.git?ref=v1");
  const { get, api, readerOf, makePrivate, gc, wouldHide } = await open(from(site));
  const passedOn = "/v1/modules/corp/ssh/aws/1.0.0/download";
  await answersFor(get, "corp/net", undefined, [...pathsOf("corp/net"), passedOn]);
  await makePrivate("corp");
  for (const [name, version] of [["corp/net", "2.0.0"], ["corp/new"]]) await offer(site, name, version);
  site.requests.length = 0;

  const reader = await readerOf("corp");
  const answers = await answersFor(get, "corp/net", reader);
  expect(statusesIn(answers)).toEqual([200]);
  expect(answers.join()).not.toContain("2.0.0");
  expect((await (await get(passedOn, reader)).json()).location).toContain("ssh://");
  expect(await statusesFor(get, "corp/new", reader)).toEqual([404]);
  expect((await gc({ cap: 0 })).removed).toEqual([]);
  expect([await wouldHide("corp/net/aws"), await wouldHide("corp/new/aws")]).toEqual([
    { host: UP, versions: 1 },
    undefined,
  ]);
  expect(site.requests).toEqual([]);
  expect(await answersFor(get, "corp/net")).toEqual(await answersFor(get, "gone/absent"));

  const upload = "/api/v1/modules/corp/net/aws/3.0.0?hide_upstream=true";
  expect((await api.call(ADMIN_TOKEN, "PUT", upload, await tarball({ "main.tf": "" }))).status).toBe(201);
  const { modules } = await (await get("/v1/modules/corp/net/aws/versions", reader)).json();
  expect(modules[0].versions).toMatchObject([{ version: "3.0.0" }]);
  expect((await get("/v1/modules/corp/net/aws/1.0.0/download", reader)).status).toBe(404);
  expect(await wouldHide("corp/net/aws")).toBeUndefined();
});

test("what a local version would hide is what the upstream lists, or with that away what is stored", async () => {
  const site = await startSite();
  for (const version of ["1.0.0", "1.1.0"])
    for (const name of ["acme/net", "acme/unused"]) await offer(site, name, version);
  const { get, pass, wouldHide } = await open(from(site));
  await get("/v1/modules/acme/net/aws/1.0.0/download");
  const ask = () => Promise.all(["acme/net/aws", "acme/unused", "acme/absent"].map(wouldHide));
  expect(await ask()).toEqual([{ host: UP, versions: 2 }, { host: UP, versions: 2 }, undefined]);
  site.files.get = () => (response) => response.writeHead(403).end();
  pass(MINUTE);
  expect(await ask()).toEqual([{ host: UP, versions: 1 }, undefined, undefined]);
});
