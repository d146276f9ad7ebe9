// @module-tag quick
import { request, type ServerResponse } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { filesIn, folderWith } from "../../testkit/files.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { zipOf } from "../../testkit/releases.ts";
import { bearer, listenOn } from "../../testkit/servers.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { requireToken, type Site, startSite, tarball, UP } from "../mirror/support.ts";
import { uploader } from "../publish/support.ts";
import { AS_ADMIN, datesIn, makePrivate, moveIn, servedFiles, sharedRegistry } from "./support.ts";

const registry = sharedRegistry();
const THEIR_TOKEN = "their-token-that-must-never-be-shown";
const WITH_TOKEN = { TF_TOKEN_up_example_test: THEIR_TOKEN };

async function importFrom(site: { url: string }, args: string[], env = {}) {
  const result = await moveIn(["import", "--from", `${UP}=${site.url}`, "--registry", registry.url, ...args], env);
  expect(result.output).not.toContain(THEIR_TOKEN);
  return result;
}

async function offer(site: Site, address: string, version: string, text = `# ${version}`) {
  const path = `/files/${address}/${version}.tar.gz`;
  site.files.set(path, await tarball({ "main.tf": text }));
  site.module(address, version, path);
  return path;
}

/** Answers by the request's query, and only to the token. */
const api = (answer: (query: URLSearchParams) => unknown) => (response: ServerResponse) => {
  const { url = "", headers } = response.req;
  if (headers.authorization !== `Bearer ${THEIR_TOKEN}`) return void response.writeHead(401).end();
  response.end(JSON.stringify(answer(new URL(url, "http://site").searchParams)));
};

test("modules come from every kind of location, past a bad version, and a second run fetches only what failed", async () => {
  const [site, github] = [await startSite(), await startGitHub()];
  onTestFinished(() => github.close());
  const repository = github.createRepo("them/modules");
  repository.commit({ "net/main.tf": 'module "tags" { source = "../tags" }', "tags/main.tf": "" });
  repository.tag("v3");
  const flaky = await offer(site, "them/net/aws", "5.0.0");
  const archive = site.files.get(flaky);
  site.files.set(flaky, (response) => response.writeHead(501).end());
  const messy = { "./main.tf": "# 1", "./.terraform/x": "", "./terraform.tfstate": "{}", "./gone": { link: "/etc" } };
  site.files.set("/1", await tarball(messy)).set("/2.zip", zipOf({ "top/sub/main.tf": "# 2" }));
  site.files.set("/4.tgz", await tarball({ "main.tf": "module {" }));
  site.files.set("/m/them/net/aws/1.0.0", { published_at: "2019-05-06T07:08:09Z" });
  site.module("them/net/aws", "v1.0.0", "/1?archive=tgz");
  site.module("them/net/aws", "2.0.0", "/2.zip//*/sub");
  site.module("them/net/aws", "3.0.0", `git::${github.env.GITHUB_SERVER_URL}/them/modules//net?ref=v3`);
  site.module("them/net/aws", "4.0.0", "/4.tgz");
  site.module("them/net/aws", "4.1.0", "s3::https://bucket.example.test/net.zip");
  const run = (...flags: string[]) => importFrom(site, [`${UP}/them/net/aws`, "--into", "one", "--public", ...flags]);
  const counts = { imported: 3, refused: 2, failed: 1 };

  expect((await run("--dry-run")).totals).toMatchObject(counts);
  expect((await registry.get("/v1/modules/one/net/aws/versions")).status).toBe(404);
  const first = await run();
  expect(first).toMatchObject({ code: 1, totals: counts });
  expect(first.of("1.0.0").notes).toEqual([expect.stringMatching(/: \.terraform, terraform\.tfstate, gone\.$/)]);
  expect(first.of("2.0.0").notes).toEqual([expect.stringContaining("date is not known")]);
  expect((await datesIn(registry, "one/net/aws"))["1.0.0"]).toBe("2019-05-06T07:08:09.000Z");
  expect(await servedFiles(registry, "one/net/aws", "1.0.0")).toEqual({ folder: "", files: { "main.tf": "# 1" } });
  expect(await servedFiles(registry, "one/net/aws", "2.0.0")).toEqual({
    folder: "top/sub",
    files: { "top/sub/main.tf": "# 2" },
  });
  expect(await servedFiles(registry, "one/net/aws", "3.0.0")).toMatchObject({
    folder: "net",
    files: { "tags/main.tf": "" },
  });
  const { events } = await (await registry.admin("/log?subject=one/net/aws")).json();
  expect(events).toContainEqual(
    expect.objectContaining({ version: "1.0.0", detail: `imported from ${UP}/them/net/aws` }),
  );

  site.files.set(flaky, archive).set("/2.zip", zipOf({ "top/sub/main.tf": "# changed" }));
  site.requests.length = 0;
  const second = await run();
  expect(second.totals).toMatchObject({ imported: 1, present: 3, refused: 2, failed: 0 });
  expect(site.requests.map(({ path }) => path).filter((path) => /^\/[12]/.test(path))).toEqual([]);
  expect([second.of("2.0.0").compared, second.of("3.0.0").compared]).toEqual([false, true]);
  expect((await run("--compare")).outcomes).toMatchObject({
    "one/net/aws 1.0.0": "present",
    "one/net/aws 2.0.0": "conflict",
  });
  repository.commit({ "net/main.tf": "# moved" });
  repository.tag("v3");
  expect((await run()).of("3.0.0").outcome).toBe("conflict");
});

test("a version that was published here is compared, and a crawled package takes nothing", async () => {
  const site = await startSite();
  for (const version of ["1.0.0", "2.0.0"]) {
    await offer(site, "two/net/aws", version);
    await uploader(registry.get, ADMIN_TOKEN).module("two/net/aws", version, { "main.tf": "# 1.0.0" });
  }
  await offer(site, "two/crawled/aws", "1.0.0");
  await registry.write({ "modules/t/two/crawled/aws.json": { versions: [] } });
  const result = await importFrom(site, ["two/missing/aws", "two/crawled/aws", "two/net/aws"]);
  expect(result.outcomes).toEqual({ "two/net/aws 1.0.0": "present", "two/net/aws 2.0.0": "conflict" });
  expect(result.packages.map(({ problem }) => problem)).toEqual([
    expect.stringMatching(/answered 404.*TF_TOKEN_up_example_test/),
    expect.stringContaining("not a package that takes uploads"),
    undefined,
  ]);
});

test("what needs credentials there does not become public here, and each token stays with its own host", async () => {
  const [site, files, github] = [await startSite(), await startSite(), await startGitHub()];
  onTestFinished(() => github.close());
  files.files.set("/net.tgz", await tarball({ "main.tf": "" }));
  site.module("three/closed/aws", "1.0.0", `${files.url}/net.tgz`);
  requireToken(site, THEIR_TOKEN);
  await offer(site, "three/open/aws", "1.0.0");
  const repository = github.createRepo("them/modules", { private: true });
  repository.commit({
    "net/main.tf": 'module "tags" { source = "../tags" }',
    "tags/main.tf": "",
    "payroll/main.tf": "",
  });
  repository.tag("v1");
  site.module("three/cloned/aws", "1.0.0", `git::${github.env.GITHUB_SERVER_URL}/them/modules//net?ref=v1`);
  const [all, env] = [
    ["three/closed/aws", "three/open/aws", "three/cloned/aws"],
    { ...WITH_TOKEN, ...github.env, GH_TOKEN: "ghp_x" },
  ];

  const open = await importFrom(site, [...all, "--public"], env);
  expect(Object.values(open.outcomes)).toEqual(["refused", "imported", "refused"]);
  expect(open.of("1.0.0").reason).toMatch(/private add three.*--all-public/);
  await makePrivate(registry, "three-private");
  const closed = await importFrom(site, [...all, "--into", "three-private"], env);
  expect(closed).toMatchObject({ code: 0, totals: { imported: 3 }, packages: all.map(() => ({ private: true })) });
  expect((await registry.get("/v1/modules/three-private/closed/aws/versions")).status).toBe(404);
  expect(Object.keys((await servedFiles(registry, "three-private/cloned/aws", "1.0.0")).files)).toEqual([
    "net/main.tf",
    "tags/main.tf",
  ]);
  expect((await importFrom(site, ["three/closed/aws", "--all-public"], env)).code).toBe(0);
  const asPrivate = await uploader(registry.get, ADMIN_TOKEN).put("modules/three/open/aws/2.0.0?private=true", "");
  expect(asPrivate).toMatchObject({ status: 409, errors: [expect.stringContaining("is not private")] });

  const tokensAt = ({ requests }: Site) => new Set(requests.flatMap(({ headers }) => headers.authorization ?? []));
  files.files.set("/.well-known/terraform.json", { "modules.v1": `${site.url}/m/` });
  expect([tokensAt(site), tokensAt(files)]).toEqual([new Set([`Bearer ${THEIR_TOKEN}`]), new Set()]);
  site.requests.length = 0;
  const elsewhere = await importFrom(files, ["three/closed/aws"], WITH_TOKEN);
  expect([elsewhere.packages[0].problem, tokensAt(site)]).toEqual([
    expect.stringContaining(`--upstream-origin ${site.url}`),
    new Set(),
  ]);
  expect((await importFrom(files, ["three/closed/aws", "--upstream-origin", site.url], WITH_TOKEN)).code).toBe(0);
});

test("a GitLab group is enough, and gives the dates", async () => {
  const site = await startSite();
  const service = "/api/v4/packages/terraform/modules/v1";
  site.files.set("/.well-known/terraform.json", { "modules.v1": `${service}/` });
  const packages = [
    { name: "net/aws", version: "1.0.0", created_at: "2021-01-01T00:00:00.000Z", status: "default" },
    { name: "broken/aws", version: "1.0.0", created_at: "2021-06-01T00:00:00.000Z", status: "error" },
    { name: "DB/aws", version: "2.0.0", created_at: "2022-01-01T00:00:00.000Z", status: "default" },
  ];
  site.files.set(
    "/api/v4/groups/four/packages",
    api((query) =>
      query.get("package_type") === "terraform_module" ? packages.slice(Number(query.get("page")) - 1).slice(0, 1) : [],
    ),
  );
  for (const { name, version } of [packages[0], packages[2]]) {
    const base = `${service}/four/${name}`;
    site.files.set(
      `${base}/versions`,
      api(() => ({ modules: [{ versions: [{ version }], source: "https://gitlab.example.test/four/x" }] })),
    );
    const location = `${base}/${version}/file?token=jwt&archive=tgz`;
    site.files.set(`${base}/${version}/download`, (response) =>
      response.writeHead(204, { "x-terraform-get": location }).end(),
    );
    site.files.set(`${base}/${version}/file`, await tarball({ "./main.tf": "" }));
  }
  await makePrivate(registry, "four");
  expect((await importFrom(site, ["four"])).packages).toMatchObject([
    { problem: expect.stringMatching(/cannot be listed.*401.*TF_TOKEN_up/) },
  ]);
  const result = await importFrom(site, ["four"], WITH_TOKEN);
  expect(result.outcomes).toEqual({ "four/db/aws 2.0.0": "imported", "four/net/aws 1.0.0": "imported" });
  expect(await datesIn(registry, "four/db/aws")).toEqual({ "2.0.0": "2022-01-01T00:00:00.000Z" });
  expect((await registry.json("/v1/modules/four/net/aws", AS_ADMIN)).source).toBe("https://gitlab.example.test/four/x");
});

test("so is an organisation of HCP Terraform, without its pointers to public packages", async () => {
  const site = await startSite();
  site.files.set("/.well-known/terraform.json", { "modules.v1": "/m/", "providers.v1": "/p/", "tfe.v2": "/api/v2/" });
  const paged = (...items: object[]) =>
    api((query) => {
      const page = Number(query.get("page[number]"));
      return {
        data: [{ attributes: items[page - 1] }],
        meta: { pagination: { "next-page": page < items.length ? page + 1 : null } },
      };
    });
  const organization = "/api/v2/organizations/five";
  const own = { namespace: "five", "registry-name": "private" };
  site.files
    .set(
      `${organization}/registry-modules`,
      paged({ name: "vpc", provider: "aws", "registry-name": "public" }, { ...own, name: "net", provider: "aws" }),
    )
    .set(`${organization}/registry-providers`, paged({ ...own, name: "cloud" }))
    .set(
      `${organization}/registry-providers/private/five/cloud/versions`,
      paged({ version: "2.0.0", "created-at": "2023-01-01T00:00:00.000Z" }),
    );
  await offer(site, "five/net/aws", "1.0.0");
  site.provider("five/cloud", "2.0.0");
  const result = await importFrom(site, ["five", "--public"], WITH_TOKEN);
  expect(result).toMatchObject({
    code: 0,
    outcomes: { "five/cloud 2.0.0": "imported", "five/net/aws 1.0.0": "imported" },
  });
  expect(await datesIn(registry, "five/cloud")).toEqual({ "2.0.0": "2023-01-01T00:00:00.000Z" });
});

test("so is a namespace with the public registry's list of modules, found by a host block and put into a data folder", async () => {
  const site = await startSite();
  const names = ["net", "db"];
  site.files.set(
    "/m/six",
    api((query) => {
      const offset = Number(query.get("offset"));
      return {
        meta: offset ? {} : { next_offset: 1 },
        modules: [{ namespace: "six", name: names[offset], provider: "aws" }],
      };
    }),
  );
  for (const name of names) await offer(site, `six/${name}/aws`, "1.0.0");
  const settings = `host "${UP}" {\n services = { "modules.v1" = "${site.url}/m/", "providers.v1" = "${site.url}/p/" }\n}\ncredentials "${UP}" {\n token = "${THEIR_TOKEN}"\n}\n`;
  const env = { TF_CLI_CONFIG_FILE: `${folderWith({ "cli.tfrc": settings })}/cli.tfrc` };
  const args = ["import", "--from", UP, "six", "--public", "--data", `${temporaryFolder()}/new`];
  for (const outcome of ["imported", "present"])
    expect((await moveIn(args, env)).outcomes).toEqual({ "six/db/aws 1.0.0": outcome, "six/net/aws 1.0.0": outcome });
});

test("a registry of this kind lists a namespace's private packages only to those who may read them", async () => {
  await makePrivate(registry, "seven");
  for (const name of ["net", "db"])
    await uploader(registry.get, ADMIN_TOKEN).module(`seven/${name}/aws`, "1.0.0", { "main.tf": "" });
  const listed = async (init?: RequestInit) =>
    (await registry.json("/api/v1/namespaces/seven/packages", init)).packages;
  expect(await listed()).toEqual([]);
  expect(await listed(bearer(await registry.token("net", "read", ["seven/net/aws"])))).toEqual(["seven/net/aws"]);

  const env = { TF_TOKEN_up_example_test: await registry.token("seven", "read", ["seven"]) };
  expect((await importFrom(registry, ["seven", "--into", "seven-open", "--public"], env)).totals).toMatchObject({
    imported: 0,
    refused: 2,
  });
  await makePrivate(registry, "seven-copy");
  expect((await importFrom(registry, ["seven", "--into", "seven-copy"], env)).totals).toMatchObject({ imported: 2 });
  expect(await datesIn(registry, "seven-copy/db/aws")).toEqual(await datesIn(registry, "seven/db/aws"));
});

test("the list of one namespace cannot bring a package into another", async () => {
  const site = await startSite();
  site.files.set("/api/v1/namespaces/ten/packages", { packages: ["TEN/net/aws", "ten-ours/net/aws"] });
  for (const namespace of ["ten", "ten-ours"]) await offer(site, `${namespace}/net/aws`, "9.0.0");
  const result = await importFrom(site, ["ten", "--public"]);
  expect(result.outcomes).toEqual({ "ten/net/aws 9.0.0": "imported" });
  expect(result.packages).toContainEqual(
    expect.objectContaining({ address: "ten-ours/net/aws", problem: expect.stringContaining("not in ten") }),
  );
});

test("a repository's own hooks do not run, though the user's settings point at them", async () => {
  const [site, github] = [await startSite(), await startGitHub()];
  onTestFinished(() => github.close());
  const home = folderWith({ ".gitconfig": "[core]\nhooksPath = .githooks\n" });
  const repository = github.createRepo("them/net");
  const hook = { executable: `#!/bin/sh\ntouch ${home}/ran\n` };
  repository.commit({ "main.tf": "", ".githooks/post-checkout": hook });
  repository.tag("v1");
  site.module("eleven/net/aws", "1.0.0", `git::${github.env.GITHUB_SERVER_URL}/them/net?ref=v1`);
  expect((await importFrom(site, ["eleven/net/aws", "--public"], { HOME: home })).code).toBe(0);
  expect(filesIn(home)).toEqual([".gitconfig"]);
});

test("a rate limit of either registry is waited out, though it outlasts a request's own retries", async () => {
  const site = await startSite();
  const path = await offer(site, "eight/net/aws", "1.0.0");
  const [archive, refusals] = [site.files.get(path), { there: 3, here: 5 }];
  site.files.set(path, (response) =>
    refusals.there-- > 0
      ? response.writeHead(429, refusals.there ? {} : { "retry-after": "1" }).end()
      : response.end(archive),
  );
  const proxy = await listenOn((incoming, response) => {
    const { method, headers, url } = incoming;
    if (method === "PUT" && refusals.here-- > 0)
      return void response.writeHead(429, { "retry-after": refusals.here ? "0.001" : "1" }).end();
    incoming.pipe(
      request(registry.url + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  });
  const result = await moveIn(["import", "--from", site.url, "eight/net/aws", "--public", "--registry", proxy.url]);
  expect(result).toMatchObject({ code: 0, outcomes: { "eight/net/aws 1.0.0": "imported" } });
  expect(result.output.match(/Waiting for 1 s/g)).toHaveLength(2);
});

test("mistakes are named, and a password is not repeated", async () => {
  const site = await startSite();
  for (const namespace of ["a", "b"]) await offer(site, `${namespace}/net/aws`, "1.0.0");
  const from = (text: string) => moveIn(["import", "--from", text, "nine/net/aws", "--registry", registry.url]);
  const withPassword = await from("https://me:hunter2@up.example.test");
  expect([withPassword.code, withPassword.output.includes("hunter2")]).toEqual([2, false]);
  for (const [run, code, message] of [
    [() => importFrom(site, ["a/b/c/d"]), 2, /names nothing on up\.example\.test/],
    [() => importFrom(site, ["nine"]), 1, /cannot be listed.*name each package/],
    [() => importFrom(site, ["a/net/aws"]), 1, /Anyone could read a\/net\/aws/],
    [
      () => importFrom(site, ["a/net/aws", "b/net/aws", "--into", "nine", "--public"]),
      1,
      /a\/net\/aws has that address here/,
    ],
    [() => from(new URL(site.url).host), 1, /speaks plain HTTP.*with http:/],
    [() => from(`${site.url}/elsewhere`), 1, /is no registry/],
    [() => moveIn(["import", "--from", site.url, "a/net/aws", "--registry", site.url]), 1, /older release/],
  ] as const)
    expect(await run()).toMatchObject({ code, output: expect.stringMatching(message) });
});
