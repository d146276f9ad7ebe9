// @module-tag quick

import { request } from "node:http";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { unpackTar } from "modern-tar";
import { expect, onTestFinished, test } from "vitest";
import { parseRepository } from "../../crawler/naming.ts";
import { parseAdvertisement } from "../../crawler/sources/git/packets.ts";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { urlOf } from "../../crawler/sources/source.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { splitFolder } from "../../registry/domain/modules/module-location.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { CLIENTS } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { type GitHostOptions, startGitHost } from "../../testkit/git/http-backend.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { packets, SERVICE_HEADER } from "../../testkit/git/serve.ts";
import { lacks } from "../../testkit/tools.ts";
import { NETWORK } from "../crawler/harness.ts";
import { bytesOf, from, openRegistry, startSite } from "../mirror/support.ts";
import { createOnGitHost } from "./drivers/plain-git.ts";
import { crawlerFor, moduleFiles, watchRequests } from "./harness.ts";

const PATH = "acme/terraform-aws-network";

async function gitHost(options?: GitHostOptions) {
  const host = await startGitHost(options);
  onTestFinished(host.close);
  return host;
}

/** A repository that the git program has made and packed, with the tag v1.0.0. */
async function madeByGit(format: "sha1" | "sha256", files = {}) {
  const folder = folderWith({ ...moduleFiles(format), "modules/a/main.tf": "# a\n", ...files });
  const git = (command: string) =>
    runGit(["-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.test", ...command.split(" ")]);
  for (const command of [`init --object-format=${format}`, "add .", "commit -m 1", "tag -a v1.0.0 -m 1", "gc"])
    await git(command);
  return { git, directory: () => `${folder}/.git`, commit: `${await git("rev-parse HEAD")}`.trim() };
}

test.each([
  ["sha1", false],
  ["sha1", true],
  ["sha256", false],
  ["sha256", true],
] as const)("ids of %s, protocol header lost: %s. A commit is fetched once, and kept", async (format, isLost) => {
  const [host, repository] = await Promise.all([gitHost({ dropsProtocolHeader: isLost }), madeByGit(format)]);
  host.repositories.set(PATH, repository);
  const h = await crawlerFor("git", host, { keepArchives: true });
  await h.add(PATH);
  const sent = watchRequests();
  await h.sweep();
  const entry = { commit: repository.commit, kept: expect.any(String), kept_root: "module" };
  expect(h.entry("1.0.0", NETWORK)).toMatchObject(entry);
  expect(sent.filter(({ body }) => body?.includes("want "))).toHaveLength(1);
  expect((await h.sweep()).requests).toBe(h.github.requests.length + 1);
});

test.each([
  ["sha1", true],
  ["sha256", false],
  ["sha256", true],
] as const)(
  "ids of %s, static files: %s. A mirror sends clients to the tag's whole commit",
  async (format, isStatic) => {
    const [host, repository, site] = await Promise.all([gitHost({ isStatic }), madeByGit(format), startSite()]);
    host.repositories.set(PATH, repository);
    site.module("acme/net/aws", "1.0.0", `git::${host.url}/${PATH}?ref=v1.0.0`);
    const registry = await openRegistry([...from(site), "--upstream-origin", host.url]);
    const location = async () =>
      (await registry.get("/v1/modules/acme/net/aws/1.0.0/download")).headers.get("x-terraform-get");
    const pinned = `git::${host.url}/${PATH}?ref=${repository.commit}`;
    expect(await location()).toBe(pinned);
    host.repositories.delete(PATH);
    expect(await location()).toBe(pinned);
  },
);

test("a mirror keeps the files that an archive of a SHA-256 commit leaves out", async () => {
  const hidden = { ".gitattributes": ".gitattributes export-ignore\nmodules export-ignore\n" };
  const [host, repository, site] = await Promise.all([gitHost(), madeByGit("sha256", hidden), startSite()]);
  host.repositories.set(PATH, repository);
  site.module("acme/net/aws", "1.0.0", `git::${site.url}/o/r?ref=v1.0.0`);
  site.files.set("/o/r/archive/v1.0.0.tar.gz", await repository.git("archive --format=tar.gz --prefix=top/ v1.0.0"));
  site.files.set("/o/r.git/git-upload-pack", (response) => {
    const { method, headers } = response.req;
    response.req.pipe(
      request(`${host.url}/${PATH}/git-upload-pack`, { method, headers }, (pack) => pack.pipe(response)),
    );
  });
  const registry = await openRegistry(from(site));
  const { source } = splitFolder((await registry.json("/v1/modules/acme/net/aws/1.0.0/download")).location);
  const entries = await unpackTar(gunzipSync(await bytesOf(await registry.get(source))));
  expect(entries.map(({ header }) => header.name)).toContain("top/modules/a/main.tf");
});

test("in version 0 of the protocol, a deleted tag's version stays only while its commit can be cloned", async () => {
  const host = await gitHost({ dropsProtocolHeader: true });
  const [h, repo] = [await crawlerFor("git", host), createOnGitHost(host, PATH)];
  const commits = [];
  for (const minor of [0, 1, 2]) commits.push(await repo.publish(`v1.${minor}.0`, moduleFiles(`${minor}`)));
  await h.add(PATH);
  await h.sweep();
  await repo.rewind("v1.2.0", commits[1]);
  await repo.rewind("v1.1.0", commits[1]);
  await h.sweep();
  expect(await h.listed(NETWORK)).toEqual(["1.1.0", "1.0.0"]);
});

test("a first commit that is amended does not make the repository another", async () => {
  const host = await gitHost();
  const [h, repo] = [await crawlerFor("git", host), createOnGitHost(host, PATH)];
  await repo.publish("v1.0.0", moduleFiles("first"));
  await h.add(PATH);
  await h.sweep();
  await repo.rewind("v1.0.0", "no commit");
  const amended = await repo.publish("v1.0.1", moduleFiles("amended"));
  await h.sweep();
  expect([await h.listed(NETWORK), h.file(NETWORK).repository_commit]).toEqual([["1.0.1"], amended]);
});

test.skipIf(lacks(...CLIENTS))("clients clone from a host that needs .git, with SHA-256 and version 0", async () => {
  const [host, repository] = await Promise.all([gitHost({ dropsProtocolHeader: true }), madeByGit("sha256")]);
  host.repositories.set(`${PATH}.git`, repository);
  const h = await crawlerFor("git", host);
  await h.add(`${PATH}/src/v1.0.0/modules`);
  await h.sweep();
  expect(h.file(NETWORK).repository).toBe(`${host.url}/${PATH}.git`);
  for (const client of CLIENTS) expect((await h.installs(NETWORK, "1.0.0", client)).moduleText()).toBe("# sha256\n");
});

test("a host that takes no .git is added by either spelling, with a user and a password", async () => {
  const [host, path] = [await gitHost({ login: "ada:pass:word" }), "acme/My%20Project/_git/net"];
  const repo = createOnGitHost(host, path);
  await repo.publish("v1.0.0", moduleFiles("first"));
  repo.setPrivate(true);
  const options = { address: parseAddress(NETWORK) };
  const wrong = await crawlerFor("git", { ...host, token: "ada:wrong" }, { isPrivate: true });
  await expect(wrong.add(path, options)).rejects.toThrow("refuses the token");

  const h = await crawlerFor("git", { ...host, token: "ada:pass:word" }, { isPrivate: true });
  await h.add(`${path}.git`, options);
  await h.sweep();
  expect([h.file(NETWORK).repository, await h.listed(NETWORK)]).toEqual([`${host.url}/${path}`, ["1.0.0"]]);
});

test("a temporary redirect is followed, and is no rename", async () => {
  const host = await gitHost();
  await createOnGitHost(host, "mirror/net").publish("v1.0.0", moduleFiles("first"));
  const h = await crawlerFor("git", host);
  watchRequests(({ url }) =>
    url.includes(`${PATH}/info/refs`) ? Response.redirect(url.replace(PATH, "mirror/net"), 302) : undefined,
  );
  await h.add(PATH);
  await h.sweep();
  expect([h.file(NETWORK).repository, await h.listed(NETWORK)]).toEqual([`${host.url}/${PATH}`, ["1.0.0"]]);
});

test("a host of static files is refused, with the ways out", async () => {
  const [host, repository] = await Promise.all([gitHost({ isStatic: true }), madeByGit("sha1")]);
  host.repositories.set(PATH, repository);
  const h = await crawlerFor("git", host);
  await expect(h.add(PATH)).rejects.toThrow(/static files.*git http-backend.*--all-tags/);
});

test("nothing is listed from a pack that has another commit than the tag's", async () => {
  const host = await gitHost();
  const [h, repo] = [await crawlerFor("git", host), createOnGitHost(host, PATH)];
  const sound = await repo.publish("nightly", moduleFiles("sound"));
  const broken = await repo.publish("v1.0.0", { "main.tf": "module {" });
  await h.add(PATH);
  const realFetch = fetch;
  watchRequests(({ url, headers, body }) =>
    body?.includes(`want ${broken}`)
      ? (realFetch(url, { method: "POST", headers, body: body.replace(broken, sound) }) as never)
      : undefined,
  );
  expect(await h.trySweep()).toMatchObject({ added: 0, failed: 1 });
});

test.each([
  ["https://bitbucket.org/acme/net/src/v1.0.0/modules/a/", "https://bitbucket.org/acme/net"],
  ["https://ada@bitbucket.org/acme/net.git", "https://bitbucket.org/acme/net.git"],
  ["git@bitbucket.org:acme/net.git", "https://bitbucket.org/acme/net.git"],
  ["https://bitbucket.org/acme/net/commits/tag/v1.0.0", "https://bitbucket.org/acme/net"],
  ["https://bitbucket.org/acme/net/downloads/?tab=tags", "https://bitbucket.org/acme/net"],
  ["https://dev.azure.com/acme/infra/_git/net?version=GTv1.0.0", "https://dev.azure.com/acme/infra/_git/net"],
  ["https://dev.azure.com/acme/src/_git/net/tags", "https://dev.azure.com/acme/src/_git/net"],
  ["git@ssh.dev.azure.com:v3/acme/infra/net", "https://dev.azure.com/acme/infra/_git/net"],
  ["https://git.test/projects/OPS/repos/net/browse?at=v1.0.0", "https://git.test/scm/ops/net.git"],
  ["https://git.test/users/ada/repos/net/browse", "https://git.test/scm/~ada/net.git"],
  ["https://git.test/net.git/tree/?h=v1.0.0", "https://git.test/net.git"],
  ["https://git.test/a/b/c/-/tags/v1.0.0", "https://git.test/a/b/c"],
  ["https://git.test/a/b/src/net.git", "https://git.test/a/b/src/net.git"],
  ["https://git.test/net/", "https://git.test/net"],
])("%s is cloned from %s", (pasted, expected) => {
  const { origin } = new URL(expected);
  const sources = createSources(parseSettings(SOURCE_SETTINGS, { TOFU_REGISTRY_FORGE: `git=${origin}` }), console);
  for (const text of [pasted, expected]) expect(urlOf({ url: origin }, parseRepository(sources, text))).toBe(expected);
});

test("an advertisement that is cut anywhere is never taken for a whole one", () => {
  const id = fc.stringMatching(/^[0-9a-f]{40}$/);
  const tag = fc.record({ name: fc.stringMatching(/^[\w.+/-]{1,20}$/), commit: id, object: id });
  const property = fc.property(fc.uniqueArray(tag, { selector: ({ name }) => name }), fc.nat(), (tags, cut) => {
    const lines = tags.flatMap(({ name, commit, object }) => [
      `${object} refs/tags/${name}`,
      `${commit} refs/tags/${name}^{}`,
    ]);
    const whole = Buffer.from(SERVICE_HEADER + packets([`${"0".repeat(40)} capabilities^{}\0shallow`, ...lines]));
    expect(parseAdvertisement(whole, "refs/tags/")).toEqual({ dialect: "version-0", tags });
    expect(parseAdvertisement(whole.subarray(0, cut % whole.length), "refs/tags/")).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});
