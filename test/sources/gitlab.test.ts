// @module-tag quick

import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { watchRepository } from "../../crawler/add-repository.ts";
import { parseNamed, parseRepository } from "../../crawler/naming.ts";
import { startRun } from "../../crawler/run.ts";
import { storedFileAt, urlOfFile } from "../../crawler/sources/gitlab/stored-file.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { SourceSession } from "../../crawler/sources/session.ts";
import { bytesOf, encodeText } from "../../registry/domain/bytes.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { formatRepository } from "../../registry/domain/repository.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { HOUR, MINUTE } from "../../registry/domain/time.ts";
import { type GitLabOptions, startGitLab } from "../../testkit/gitlab/index.ts";
import { EVENTS, type Proof, webhookRequest } from "../../testkit/gitlab/webhooks.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { text } from "../../testkit/replies.ts";
import { listenOn } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { lacks } from "../../testkit/tools.ts";
import { createHarness, NETWORK, PLATFORMS, versionsUpTo, WIDGET } from "../crawler/harness.ts";
import { eventually } from "../support/world.ts";

// What only GitLab does. The contract suite has what it shares with the other hosts.

const PROVIDER = "acme/tools/terraform-provider-widget";
const MODULE = "acme/platform/terraform-aws-network";
const fileOf = (version: string, rest = "freebsd_arm.zip") => `terraform-provider-widget_${version}_${rest}`;
const filesOf = (version: string, binary?: Uint8Array) =>
  providerAssets({ repository: "terraform-provider-widget", version, platforms: PLATFORMS, binary });
const nameOf = (path: string) => ({ owner: path.replace(/\/[^/]*$/, ""), name: path.replace(/^.*\//, "") });

async function openGitLab(options?: GitLabOptions) {
  const gitlab = await startGitLab(options);
  onTestFinished(() => gitlab.close());
  return gitlab;
}

function sourcesOf(env: Record<string, string | undefined>) {
  const silent = () => undefined;
  return createSources(parseSettings(SOURCE_SETTINGS, env, {}), { info: silent, warn: silent, error: silent });
}

/** The source alone. */
async function withSource(env: Record<string, string | undefined> = {}) {
  const gitlab = await openGitLab();
  const [, source] = sourcesOf({ ...gitlab.env, ...env });
  const end = new AbortController();
  onTestFinished(() => end.abort());
  return { gitlab, source, connect: (readsPrivate = false) => new SourceSession(source, end.signal, { readsPrivate }) };
}

/** A crawler, on a GitLab that is under a path of its host. */
async function withCrawler({ keepArchives = false } = {}) {
  const gitlab = await openGitLab({ prefix: "/code/gitlab" });
  const h = await createHarness({ env: gitlab.env, keepArchives, rotation: true });
  const watch = async ({ url }: { url: string }) =>
    watchRepository(await startRun(h.crawler), parseRepository(h.crawler.sources, url));
  const refusal = (version: string) => h.file(WIDGET).versions_errors?.find((error) => error.version === version);
  return { gitlab, h, watch, refusal };
}

describe("releases", () => {
  test.skipIf(lacks("tofu"))("install from wherever goreleaser has put their files, also after a rename", async () => {
    const { gitlab, h, watch } = await withCrawler();
    const project = gitlab.createProject(PROVIDER);
    project.release("v1.0.0", filesOf("1.0.0"), { storage: "legacy-uploads" });
    project.release("1.1.0", filesOf("1.1.0"));
    project.release("v1.2.0", filesOf("1.2.0"), { storage: "packages" });
    await watch(project);
    await h.sweep();
    expect(h.file(WIDGET).versions.map(({ tag }) => tag)).toEqual(["v1.2.0", "1.1.0", "v1.0.0"]);

    project.rename("acme/terraform-provider-widget");
    gitlab.resetRequests();
    await h.sweep();
    expect(gitlab.requests.filter(({ kind }) => kind === "storage")).toEqual([]);
    // The links still have the old path, which now leads to someone else.
    gitlab.createProject(PROVIDER).release("v1.2.0", filesOf("1.2.0", randomBytes(8)), { storage: "packages" });
    expect(await h.sweep()).toMatchObject({ withdrawn: 0 });
    for (const version of ["1.0.0", "1.1.0", "1.2.0"]) await h.installs(WIDGET, version);
  });

  test("that link elsewhere are refused with the remedy, and nothing there is asked", async () => {
    const { gitlab, h, watch, refusal } = await withCrawler();
    const elsewhere = await listenOn((_, response) => response.end());
    const project = gitlab.createProject(PROVIDER);
    const links = {
      "1.0.0": `${elsewhere.url}/file.zip?token=secret`,
      "1.1.0": `${project.url}/-/releases/v1.0.0/downloads/${fileOf("1.0.0")}`,
      "1.2.0": `${gitlab.url}/-/project/${project.id}/uploads/${"0".repeat(32)}/gone.zip`,
    };
    for (const [version, url] of Object.entries(links))
      project.link(project.release(`v${version}`, filesOf(version)), fileOf(version), url);
    project.link(project.release("v2.0.0", filesOf("2.0.0")), "Release notes", `${elsewhere.url}/notes`);
    await watch(project);
    await h.sweep();

    expect(await h.listed()).toEqual(["2.0.0"]);
    expect(Object.keys(links).map((version) => refusal(version).code)).toEqual(["bad-link", "bad-link", "bad-link"]);
    expect(refusal("1.0.0").message).toMatch(`links to "${elsewhere.url}", and files are fetched only from`);
    expect(refusal("1.0.0").message).toMatch(/^[^?]*Upload the file to the project.*`publish provider`/);
    expect(refusal("1.1.0").message).toMatch("no upload, generic package or job artifact");
    expect(refusal("1.2.0").message).toMatch(/leads nowhere: .* answered 404/);
    expect([elsewhere.connections(), gitlab.requests.filter(({ path }) => path.includes("/downloads/"))]).toEqual([
      0,
      [],
    ]);

    project.release("v1.0.0", filesOf("1.0.0"));
    await h.sweep();
    expect(await h.listed()).toEqual(["2.0.0", "1.0.0"]);
  });

  test("of a private project are read with the token, which opens no other project's file", async () => {
    const { gitlab, h } = await withCrawler({ keepArchives: true });
    const project = gitlab.createProject(PROVIDER, { visibility: "internal" });
    const other = gitlab.createProject("finance/secrets", { visibility: "private" });
    project.release("v1.0.0", filesOf("1.0.0"));
    project.release("v1.1.0", filesOf("1.1.0"), { storage: "packages" });
    for (const [name, content] of Object.entries(filesOf("1.2.0"))) {
      project.artifacts.set(`7/dist/${name}`, content);
      project.link(project.release("v1.2.0"), name, `${project.url}/-/jobs/7/artifacts/raw/dist/${name}?inline=false`);
    }
    for (const [name, content] of Object.entries(filesOf("2.0.0"))) {
      project.link(project.release("v2.0.0"), name, other.publishFile("2.0.0", name, content));
      project.link(project.release("v2.1.0"), name.replace("2.0.0", "2.1.0"), other.upload(name, content));
    }
    await h.ok("add", project.url);

    const [status] = (await h.ok("status", WIDGET, "--json")).lines;
    const states = Object.fromEntries(status.versions.map(({ version, state, reason }) => [version, reason ?? state]));
    const refused = expect.stringContaining(`A private provider's files must be in ${PROVIDER} itself.`);
    expect(states).toEqual({
      "1.0.0": "listed",
      "1.1.0": "listed",
      "1.2.0": "listed",
      "2.0.0": refused,
      "2.1.0": refused,
    });
    expect(h.exists(h.pathOf(WIDGET))).toBe(false);
    const ofOther = new RegExp(`(${other.id}|secrets)/(packages|uploads)`);
    expect(gitlab.requests.filter(({ path }) => ofOther.test(path))).toEqual([]);
    expect(gitlab.requests.filter(({ kind, authorized }) => kind === "storage" && authorized)).toEqual([]);
  });

  test("of a public project may link to another's files, which are asked for without the token", async () => {
    const { gitlab, h, watch, refusal } = await withCrawler();
    const project = gitlab.createProject(PROVIDER);
    const stores = {
      "1.0.0": gitlab.createProject("acme/downloads"),
      "2.0.0": gitlab.createProject("finance/secrets", { visibility: "private" }),
    };
    for (const [version, store] of Object.entries(stores)) {
      for (const [name, content] of Object.entries(filesOf(version)))
        project.link(project.release(`v${version}`), name, store.publishFile(version, name, content));
    }
    await watch(project);
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
    expect(refusal("2.0.0").message).toMatch("cannot be downloaded without signing in");
    expect(gitlab.requests.filter(({ path, authorized }) => authorized && path.includes("/packages"))).toEqual([]);
  });

  test("are withdrawn when a package's file is replaced or deleted behind an unchanged link", async () => {
    const { gitlab, h, watch } = await withCrawler();
    const project = gitlab.createProject(PROVIDER);
    for (const version of ["1.0.0", "1.1.0", "1.2.0"])
      project.release(`v${version}`, filesOf(version), { storage: "packages" });
    project.packages[2].isHidden = true;
    await watch(project);
    await h.sweep();
    const zip = filesOf("1.0.0")[fileOf("1.0.0")];
    expect(h.entry("1.0.0").targets[0]).toMatchObject({ size: zip.length, shasum: sha256(zip) });

    // What running the pipeline again does.
    project.release("v1.0.0", filesOf("1.0.0", randomBytes(8)), { storage: "packages" });
    project.packages.splice(1, 1);
    expect(await h.sweep()).toMatchObject({ withdrawn: 2 });
    expect(await h.listed()).toEqual(["1.2.0"]);

    project.release("v1.0.0", filesOf("1.0.0"), { storage: "packages" });
    await h.sweep();
    expect(await h.listed()).toEqual(["1.2.0", "1.0.0"]);
  });

  test("stay listed while their uploads download, and an audit finds one that is gone", async () => {
    const { gitlab, h, watch } = await withCrawler();
    const project = gitlab.createProject(PROVIDER);
    for (const version of ["1.0.0", "1.1.0"]) project.release(`v${version}`, filesOf(version));
    await watch(project);
    await h.sweep();
    project.releases.delete("v1.0.0");
    project.release("v1.1.0", filesOf("1.1.0", randomBytes(8)));
    expect(await h.sweep()).toMatchObject({ withdrawn: 0 });

    project.uploads.delete([...project.uploads.keys()].find((key) => key.endsWith(fileOf("1.1.0"))));
    await h.audit();
    expect(await h.listed()).toEqual(["1.0.0"]);
  });

  test("that are upcoming wait for their day", async () => {
    const { gitlab, h, watch, refusal } = await withCrawler();
    const project = gitlab.createProject(PROVIDER);
    const release = project.release("v1.0.0", filesOf("1.0.0"), { releasedAt: Date.now() + HOUR });
    await watch(project);
    await h.sweep();
    expect(refusal("1.0.0").code).toBe("no-release");
    release.releasedAt = Date.now();
    expect(await h.sweep()).toMatchObject({ added: 1 });
  });

  test("are listed page by page", async () => {
    const { gitlab, connect } = await withSource();
    const project = gitlab.createProject(PROVIDER);
    for (const version of versionsUpTo(205)) project.release(`v${version}`);
    const { releases } = connect().client;
    const [all, first] = [await releases.list(nameOf(PROVIDER)), await releases.list(nameOf(PROVIDER), 1)];
    expect([all.items.length, all.items[0].tag, all.complete]).toEqual([205, "v1.0.204", true]);
    expect([first.items.length, first.complete, gitlab.requests.length]).toEqual([100, false, 4]);
  });

  test("no link, however it is spelled, leads out of a project's files", () => {
    const server = "https://example.test/gitlab";
    const starts = [
      "api/v4/projects/7/packages/generic/a/1",
      "api/v4/projects/a%2Fb/jobs/1/artifacts",
      "a/b/-/jobs/1/artifacts/raw",
      "-/project/7",
      "a/b",
    ];
    const parts = [
      "..",
      "%2E%2E",
      "..%2F..",
      "%252E%252E",
      "\\..",
      "%5C",
      "",
      "-",
      "x.zip",
      "a%2Fb",
      "%",
      "%0A",
      "?x=1",
      "#",
      "variables",
      `uploads/${"a".repeat(32)}`,
    ];
    let accepted = 0;
    const rests = fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 4 });
    const holds = fc.property(fc.constantFrom(...starts), rests, (start, rest) => {
      const file = storedFileAt(server, [server, start, ...rest].join("/"));
      if (!file) return;
      accepted++;
      const url = urlOfFile(server, file);
      expect([new URL(url).href, storedFileAt(server, url)]).toEqual([url, file]);
      expect(file.path.join("/")).toMatch(/^(uploads|packages\/generic|(-\/)?jobs\/1\/artifacts)\//);
    });
    fc.assert(holds, { seed: 1, numRuns: 3000 });
    expect(accepted).toBeGreaterThan(300);
    for (const host of ["example.test.evil.test", "example.test@evil.test", "example.test:8443"])
      expect(storedFileAt(server, `https://${host}/gitlab/${starts[0]}/x.zip`)).toBeUndefined();
  });
});

describe("limits", () => {
  test("a module's history comes through git, since archives allow five a minute", async () => {
    const { gitlab, h } = await withCrawler({ keepArchives: true });
    const project = gitlab.createProject(MODULE, { visibility: "private" });
    for (const version of versionsUpTo(12)) {
      project.commit({ "main.tf": `# ${version}\n` });
      project.tag(`v${version}`);
    }
    expect((await h.ok("add", project.url)).output).toMatch(`${NETWORK} is watched, in private`);
    expect((await h.ok("status", NETWORK, "--json")).lines[0].versions).toHaveLength(12);
    expect(gitlab.requests.filter(({ path }) => path.includes("archive"))).toEqual([]);
  });

  test("a commit with a file that is too large to take from git comes as an archive", async () => {
    const { gitlab, h, watch } = await withCrawler({ keepArchives: true });
    const project = gitlab.createProject(MODULE);
    project.commit({ "main.tf": "# large\n", "data.bin": new Uint8Array(LIMITS.gitObjectBytes + 1) });
    project.tag("v1.0.0");
    await watch(project);
    await h.sweep();
    expect(h.entry("1.0.0", NETWORK).kept_root).toMatch(/^terraform-aws-network-/);
  });

  test("a public module's copy is made only of what git gives to anyone", async () => {
    const { gitlab, h, watch } = await withCrawler({ keepArchives: true });
    const project = gitlab.createProject(MODULE);
    project.commit({ "main.tf": "# network\n" });
    project.tag("v1.0.0");
    gitlab.overrides.add(({ kind, authorized }) => (kind === "git" && !authorized ? text("Sign in.", 401) : undefined));
    await watch(project);
    await h.sweep();
    expect([await h.listed(NETWORK), h.entry("1.0.0", NETWORK).kept]).toEqual([["1.0.0"], undefined]);
  });

  test("an archive is asked for in a way that GitLab takes, and its limit holds up nothing else", async () => {
    const { gitlab, connect } = await withSource();
    const project = gitlab.createProject(PROVIDER, { visibility: "private" });
    project.tag("v1.0.0+x");
    const url = `${gitlab.url}/api/v4/projects/${project.id}/repository/archive.tar.gz`;
    expect((await fetch(url, { headers: { authorization: `Bearer ${gitlab.token}` } })).status).toBe(406);

    gitlab.limits.reset();
    gitlab.resetRequests();
    const session = connect(true);
    const archive = () => session.client.archive(nameOf(PROVIDER), "refs/tags/v1.0.0%2Bx", bytesOf);
    gitlab.limits.archives.seconds = 3600;
    for (let count = 0; count < 5; count++) await archive();
    archive().catch(() => undefined);
    await eventually(() => expect(session.awaitedLimit).toMatch("GitLab asks for fewer requests"));
    await session.client.repository(project.id);
    expect(gitlab.requests.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 429, 200]);
  });

  test("a spent quota is waited for without a request too many, and spaces sweeps", async () => {
    const { gitlab, source, connect } = await withSource();
    const { id } = gitlab.createProject(MODULE);
    gitlab.limits.api = { limit: 4, seconds: 3600 };
    const session = connect();
    for (let count = 0; count < 2; count++) await session.client.repository(id);
    const period = source.quota.periodFor({ ...session.spent, quota: source.quota.state }, 0.5);
    expect([Math.round(period / MINUTE), source.quota.isScarce()]).toEqual([60, false]);

    for (let count = 0; count < 2; count++) await session.client.repository(id);
    session.client.repository(id).catch(() => undefined);
    await eventually(() => expect(session.awaitedLimit).toMatch("The quota is spent."));
    expect([gitlab.requests.length, source.quota.isScarce()]).toEqual([4, true]);
  });
});

describe("projects and groups", () => {
  test("only what anyone can clone is public", async () => {
    const { gitlab, connect } = await withSource();
    const projects = ["public", "internal", "private", "public"].map((visibility, at) =>
      gitlab.createProject(`acme/project-${at}`, { visibility }),
    );
    projects[3].repositoryAccess = "private";
    const found = await Promise.all(projects.map(({ id }) => connect().client.repository(id)));
    expect(found.map(({ isPrivate }) => isPrivate)).toEqual([false, true, true, true]);

    const [, anonymous] = sourcesOf({ TOFU_REGISTRY_FORGE: gitlab.env.TOFU_REGISTRY_FORGE });
    const { client } = new SourceSession(anonymous);
    expect(await client.repository(nameOf("ACME/project-0"))).toMatchObject({ owner: "acme", isPrivate: false });
    expect(await client.repository(projects[1].id)).toBe("missing");
    expect(await client.repository({ owner: "", name: String(projects[0].id) })).toBe("missing");
  });

  test("a group has its subgroups' projects, and none that are shared with it or about to be deleted", async () => {
    const { gitlab, connect } = await withSource();
    const own = [MODULE, ...versionsUpTo(101, "acme/project-")];
    for (const path of own) gitlab.createProject(path);
    gitlab.createProject("stranger/terraform-aws-vpc").sharedWith.add("acme");
    gitlab.createProject("acme/terraform-aws-old").markForDeletion();
    gitlab.createProject("kim.lee/terraform-aws-dns", { ownerKind: "user" });
    const { accounts } = connect().client;
    const pathsOf = async (login: string) =>
      (await accounts.repositoriesOf(await accounts.account(login))).map(formatRepository);

    expect(await pathsOf("acme")).toEqual(own);
    expect(await pathsOf("Acme/Platform")).toEqual([MODULE]);
    expect(await pathsOf("kim.lee")).toEqual(["kim.lee/terraform-aws-dns"]);
    const { id } = await accounts.account("acme");
    for (const login of ["nobody", "acme/nothing", String(id)]) expect(await accounts.account(login)).toBeUndefined();
  });

  test.each([
    ["https://example.test/gitlab/a/b/c/-/tree/v1.0.0/modules/x?ref_type=tags", "a/b/c"],
    ["https://example.test/gitlab/a/b/c/-/releases/v1.0.0", "a/b/c"],
    ["https://example.test/gitlab/a/b/blob/master/main.tf", "a/b"],
    ["https://example.test/gitlab/a/b/c.git//modules/x?ref=v1", "a/b/c"],
    ["git@example.test:a/b/c.git", "a/b/c"],
    ["ssh://git@example.test:2222/a/b/c.git", "a/b/c"],
    ["https://example.test/gitlab/groups/a/b/-/packages", "a/b"],
    ["https://example.test/gitlab/users/kim/projects", "kim"],
  ])("%s names %s", (url, path) => {
    const sources = sourcesOf({ TOFU_REGISTRY_FORGE: "gitlab=https://example.test/gitlab" });
    expect(formatRepository(parseNamed(sources, url))).toBe(path);
  });
});

describe("webhooks", () => {
  const SECRET = `whsec_${randomBytes(32).toString("base64")}`;

  async function withWebhooks(secret = SECRET) {
    const { gitlab, source } = await withSource({ TOFU_REGISTRY_WEBHOOK_SECRET: secret });
    const project = gitlab.createProject(MODULE);
    project.tag("v1.0.0");
    function read(event: Parameters<typeof webhookRequest>[0], proof: Proof = { token: secret }, suffix = "") {
      const { headers, body } = webhookRequest(event, proof);
      return source.readWebhook({ header: (name) => headers[name], body: async () => encodeText(body + suffix) });
    }
    return { project, read, repository: { ...nameOf(MODULE), id: project.id } };
  }

  test("prove themselves by the secret, or by a fresh signature", async () => {
    const { project, read, repository } = await withWebhooks();
    const event = EVENTS.tag(project, "v1.0.0");
    for (const proof of [{ token: SECRET }, { signingToken: SECRET }, { token: "old", signingToken: SECRET }])
      expect(await read(event, proof)).toEqual({ repository, tag: "v1.0.0" });
    const wrong: Proof[] = [
      {},
      { token: "" },
      { token: SECRET.slice(0, -1) },
      { signingToken: `whsec_${randomBytes(32).toString("base64")}` },
      { signingToken: SECRET, sentAt: Date.now() - 6 * MINUTE },
      { signingToken: SECRET, sentAt: Number.NaN },
    ];
    for (const proof of wrong) await expect(read(event, proof)).rejects.toMatchObject({ code: "unauthenticated" });
    await expect(read(event, { signingToken: SECRET }, " ")).rejects.toMatchObject({ code: "unauthenticated" });
    const plain = await withWebhooks("a plain secret");
    await expect(plain.read(event, { signingToken: SECRET })).rejects.toThrow("as its secret token");
  });

  test("of a project, a group or the system say where to look", async () => {
    const { project, read, repository } = await withWebhooks();
    const cases = [
      [EVENTS.tag(project, "v0.9.0"), { repository }],
      [EVENTS.release(project, "v1.0.0"), { repository, tag: "v1.0.0" }],
      [EVENTS.release(project, "v1.0.0", "delete"), { repository }],
      [EVENTS.repositoryUpdate(project, ["refs/heads/main", "refs/tags/db/1.0.0"]), { repository, tag: "db/1.0.0" }],
      [EVENTS.repositoryUpdate(project, ["refs/tags/a-1.0.0", "refs/tags/b-1.0.0"]), { repository }],
      [EVENTS.project(project, "transfer"), { repository }],
      [EVENTS.repositoryUpdate(project, ["refs/heads/main"]), undefined],
      [EVENTS.branch(project), undefined],
      [{ name: "Merge Request Hook", payload: { object_kind: "merge_request", changes: {} } }, undefined],
    ] as const;
    for (const [event, expected] of cases) expect(await read(event), JSON.stringify(event)).toEqual(expected);
    await expect(read({ name: "Tag Push Hook", payload: { text: "Hi" } })).rejects.toThrow("custom template");
  });
});
