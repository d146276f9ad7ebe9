import { execFile } from "node:child_process";
import { createHmac, generateKeyPairSync, type KeyObject } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";
import { Octokit } from "@octokit/rest";
import { SignJWT } from "jose";
import { afterAll, afterEach, beforeEach, describe, expect, test } from "vitest";
import { type GitHub, startGitHub } from "../testkit/github/index.ts";
import { cleanUpGpg, createSigner, gpgVerify } from "../testkit/gpg.ts";
import { providerAssets } from "../testkit/releases.ts";

const at = { owner: "acme", repo: "x" };
const scratch = mkdtempSync(join(tmpdir(), "stand-in-"));
let github: GitHub;
let octokit: Octokit;

const log = { debug() {}, info() {}, warn() {}, error() {} };
const client = (auth?: string) => new Octokit({ auth, baseUrl: github.env.GITHUB_API_URL, log });
const statusOf = async (path: string) => (await fetch(github.url + path, { redirect: "manual" })).status;

async function git(...args: string[]): Promise<string> {
  const env = { PATH: process.env.PATH, GIT_TERMINAL_PROMPT: "0", GIT_CONFIG_GLOBAL: devNull };
  return (await promisify(execFile)("git", args, { cwd: scratch, env })).stdout;
}

beforeEach(async () => {
  github = await startGitHub({ tokens: ["secret"] });
  octokit = client("secret");
});
afterEach(() => github.close());
afterAll(() => {
  cleanUpGpg();
  rmSync(scratch, { recursive: true });
});

describe("the GitHub stand-in", { timeout: 30_000 }, () => {
  test("answers REST within the published schema", async () => {
    const repo = github.createRepo("Acme/x");
    await expect(octokit.git.listMatchingRefs({ ...at, ref: "tags" })).rejects.toMatchObject({ status: 409 });
    repo.tagMany(Array.from({ length: 120 }, (_, minor) => `v0.${minor}.0`));
    const sha = repo.tag("v1.0.0+ent", { annotated: true });
    const release = repo.release("v1.0.0+ent", { "a.zip": "a" });
    repo.release("v0.1.0", {}, { draft: true });
    github.addMember("acme", "ann");

    expect(await octokit.paginate(octokit.repos.listTags, { ...at, per_page: 100 })).toHaveLength(121);
    expect(github.requests.at(-1)?.path).toBe(`/api/v3/repositories/${repo.id}/tags`);
    expect((await octokit.git.listMatchingRefs({ ...at, ref: "tags/v1" })).data).toHaveLength(1);
    const { object } = (await octokit.git.getRef({ ...at, ref: "tags/v1.0.0+ent" })).data;
    expect((await octokit.git.getTag({ ...at, tag_sha: object.sha })).data.object.sha).toBe(sha);
    expect((await octokit.git.getCommit({ ...at, commit_sha: sha })).data.sha).toBe(sha);
    expect((await octokit.repos.getCommit({ ...at, ref: "v1.0.0+ent" })).data.sha).toBe(sha);
    expect((await octokit.repos.listReleases(at)).data).toHaveLength(2);
    expect((await client().repos.listReleases(at)).data).toHaveLength(1);
    await expect(octokit.repos.listReleases({ ...at, per_page: 100, page: 11 })).rejects.toMatchObject({ status: 422 });
    expect((await octokit.repos.getReleaseByTag({ ...at, tag: "v1.0.0+ent" })).data.id).toBe(release.id);
    expect((await octokit.repos.listReleaseAssets({ ...at, release_id: release.id })).data).toHaveLength(1);
    expect((await octokit.users.getByUsername({ username: "ACME" })).data.id).toBe(repo.owner.id);
    expect((await octokit.repos.listForOrg({ org: "acme" })).data).toHaveLength(1);
    expect((await octokit.repos.listForUser({ username: "acme" })).data).toHaveLength(1);
    expect(await statusOf("/api/v3/orgs/acme/public_members/ann")).toBe(204);
    await expect(client("wrong").repos.get(at)).rejects.toMatchObject({ status: 401 });
  });

  test("fails on closing when a reply broke the schema", async () => {
    github.createRepo("acme/x", { stars: 1.5 });
    await octokit.repos.get(at);
    await expect(github.close()).rejects.toThrow("stargazers_count must be integer");
    github.schemaViolations.length = 0;
  });

  test("enforces quotas, and charges nothing for an authenticated 304", async () => {
    github.createRepo("acme/x");
    const headers = { "if-none-match": (await octokit.repos.get(at)).headers.etag };
    await expect(octokit.repos.get({ ...at, headers })).rejects.toMatchObject({ status: 304 });
    expect((await octokit.rateLimit.get()).data.rate.remaining).toBe(4999);
    github.setQuota("core", { remaining: 0, resetInSeconds: 1 });
    const { response } = await octokit.repos.get(at).catch((error) => error);
    expect(response.status).toBe(403);
    await sleep(response.headers["x-ratelimit-reset"] * 1000 - Date.now() + 10);
    expect((await octokit.repos.get(at)).status).toBe(200);
  });

  test("redirects a former name until someone takes it", async () => {
    const repo = github.createRepo("acme/x");
    const sha = repo.tag("v1.0.0");
    repo.rename("New/y");
    expect((await octokit.repos.get(at)).data.full_name).toBe("New/y");
    expect(await git("ls-remote", `${github.url}/acme/x.git`)).toContain(sha);
    const stranger = github.createRepo("acme/x");
    expect((await octokit.repos.get(at)).data.id).toBe(stranger.id);
    github.recycleOwner("acme");
    expect(await statusOf("/api/v3/repos/acme/x")).toBe(404);
    expect(github.createRepo("acme/x").owner.id).not.toBe(stranger.owner.id);
    repo.block();
    expect(await statusOf("/api/v3/repos/new/y")).toBe(451);
  });

  test.each([0, 2])("serves git protocol v%i", async (version) => {
    const protocol = `protocol.version=${version}`;
    const repo = github.createRepo("acme/x");
    const first = repo.commit({ "main.tf": "one", "a/b.tf": "", "a.tf": "" });
    repo.tag("v1.0.0", { annotated: true });
    repo.commit({ "main.tf": "two" });
    await git("-c", protocol, "clone", `${github.url}/ACME/x`, `v${version}`);
    await git("-C", `v${version}`, "fsck", "--strict");
    await git("-C", `v${version}`, "checkout", first);
    expect(readFileSync(join(scratch, `v${version}`, "main.tf"), "utf8")).toBe("one");

    const light = github.createLightRepo("acme/light", { tags: ["v1.0.0"] }).tag("v2.0.0");
    expect(await git("-c", protocol, "ls-remote", `${github.url}/acme/light`)).toContain(`${light}\trefs/tags/v2.0.0`);

    repo.setPrivate(true);
    expect(await statusOf("/acme/x/info/refs?service=git-upload-pack")).toBe(401);
    const withToken = github.url.replace("//", "//x-access-token:secret@");
    expect(await git("-c", protocol, "ls-remote", `${withToken}/acme/x.git`)).toContain(
      `${first}\trefs/tags/v1.0.0^{}`,
    );
  });

  test("answers a lone, gzipped ls-refs", async () => {
    const sha = github.createRepo("acme/x").tag("v1.0.0", { annotated: true });
    const response = await fetch(`${github.url}/acme/x.git/git-upload-pack`, {
      method: "POST",
      headers: {
        "git-protocol": "version=2",
        "content-type": "application/x-git-upload-pack-request",
        "content-encoding": "gzip",
      },
      body: gzipSync("0014command=ls-refs\n00010009peel\n0000"),
    });
    expect(await response.text()).toContain(`refs/tags/v1.0.0 peeled:${sha}`);
  });

  test("serves signed assets and archives from a second port", async () => {
    const signer = createSigner();
    const repo = github.createRepo("acme/x");
    const release = repo.release("v1.0.0", providerAssets({ repository: "x", version: "1.0.0", signer }));
    const download = async (path: string) => Buffer.from(await (await fetch(github.url + path)).arrayBuffer());
    const sums = await download("/acme/x/releases/download/v1.0.0/x_1.0.0_SHA256SUMS");
    const signature = await download("/acme/x/releases/download/v1.0.0/x_1.0.0_SHA256SUMS.sig");
    expect(gpgVerify(signer.publicKey(), sums, signature)).toBe(true);
    expect(gpgVerify(signer.publicKey(), "other", signature)).toBe(false);

    writeFileSync(join(scratch, "asset"), "from disk");
    const { id } = release.upload("big", { path: join(scratch, "asset") });
    const headers = { accept: "application/octet-stream" };
    const { data } = await octokit.repos.getReleaseAsset({ ...at, asset_id: id, headers });
    expect(Buffer.from(data as unknown as ArrayBuffer).toString()).toBe("from disk");
    expect(github.requests.at(-1)).toMatchObject({ kind: "storage", authorized: false });

    const sha = repo.tag("v1.0.0");
    const tar = gunzipSync(await download("/api/v3/repos/acme/x/tarball/v1.0.0")).toString();
    expect(tar).toContain(`comment=${sha}`);
    expect(tar).toContain(`acme-x-${sha.slice(0, 7)}/README.md`);
    expect(gunzipSync(await download("/acme/x/archive/refs/tags/v1.0.0.tar.gz")).toString()).toContain("x-1.0.0/");
  });

  test("runs and prices GraphQL against the published schema", async () => {
    const repo = github.createRepo("acme/x");
    const old = repo.commit({ a: "1" });
    const sha = repo.commit({ a: "2" });
    repo.tag("v1.0.0", { annotated: true });
    repo.tag("v2.0.0", { commit: old });
    github.createLightRepo("acme/light", { tags: ["v1.0.0"], releases: () => [{ name: "a.zip", size: 1 }] });
    const query = `query($n: Int = 100) {
      a: repository(owner: "ACME", name: "x") { ...R }
      b: repository(owner: "acme", name: "light") { ...R }
      c: repository(owner: "acme", name: "gone") { ...R }
      rateLimit { cost remaining }
    }
    fragment R on Repository {
      owner { ... on Organization { databaseId } }
      refs(refPrefix: "refs/tags/", first: 1, orderBy: { field: TAG_COMMIT_DATE, direction: DESC }) {
        pageInfo { hasNextPage } nodes { name target { ... on Tag { target { oid } } } }
      }
      releases(first: $n) { nodes { releaseAssets(first: 50) { nodes { name } } } }
    }`;
    const refs = { pageInfo: { hasNextPage: true }, nodes: [{ name: "v1.0.0", target: { target: { oid: sha } } }] };
    await expect(octokit.graphql(query)).rejects.toMatchObject({
      errors: [{ type: "NOT_FOUND", path: ["c"] }],
      data: {
        a: { owner: { databaseId: repo.owner.id }, refs },
        b: { releases: { nodes: [{ releaseAssets: { nodes: [{ name: "a.zip" }] } }] } },
        c: null,
        rateLimit: { cost: 3, remaining: 4997 },
      },
    });
    await expect(octokit.graphql(query, { n: 101 })).rejects.toThrow("exceeds the `first` limit");
    await expect(octokit.graphql("{ nonsense }")).rejects.toThrow("nonsense");
    await expect(client().graphql(query)).rejects.toMatchObject({ status: 401 });
    github.fault(() => true, "graphql-rate-limited", { times: 1 });
    github.fault(() => true, { graphqlFails: "Acme/x" });
    await expect(octokit.graphql(query)).rejects.toMatchObject({ errors: [{ type: "RATE_LIMITED" }] });
    await expect(octokit.graphql(query)).rejects.toMatchObject({ data: { a: null, b: {} } });
  });

  test("cuts, hangs and fails on demand, the same way for the same seed", async () => {
    github.createRepo("acme/x").release("v1", { a: "0123456789" });
    const url = `${github.url}/acme/x/releases/download/v1/a`;
    github.fault(({ kind }) => kind === "storage", "cut", { times: 1 });
    await expect(fetch(url).then((response) => response.text())).rejects.toThrow("terminated");
    github.fault(() => true, "hang", { times: 1 });
    await expect(fetch(url, { signal: AbortSignal.timeout(200) })).rejects.toThrow("timeout");
    github.clearFaults();

    const chaoticRun = async () => {
      github.chaos(7, 0.5);
      const statuses = [];
      for (let i = 0; i < 20; i++) statuses.push(await statusOf(new URL(url).pathname).catch(() => 0));
      return statuses;
    };
    const statuses = await chaoticRun();
    expect(new Set(statuses).size).toBeGreaterThan(2);
    expect(await chaoticRun()).toEqual(statuses);
  });

  test("trades an app's JWT for a token", async () => {
    const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
    const jwt = (key: KeyObject) =>
      new SignJWT({ iss: "7" }).setProtectedHeader({ alg: "RS256" }).setIssuedAt().setExpirationTime("9m").sign(key);
    const { publicKey, privateKey } = newKeys();
    const id = github.installApp({ appId: 7, publicKeyPem: String(publicKey.export({ type: "spki", format: "pem" })) });
    const { apps } = client(await jwt(privateKey));
    expect((await apps.listInstallations()).data).toMatchObject([{ id }]);
    const { token } = (await apps.createInstallationAccessToken({ installation_id: id })).data;
    github.createRepo("acme/x", { private: true });
    expect((await client(token).repos.get(at)).status).toBe(200);
    expect(await statusOf("/api/v3/repos/acme/x")).toBe(404);
    await expect(client(await jwt(newKeys().privateKey)).apps.listInstallations()).rejects.toMatchObject({
      status: 401,
    });
  });

  test("signs webhooks, and takes new routes while running", async () => {
    expect(await statusOf("/hook")).toBe(404);
    github.app.post("/hook", (c) => {
      const expected = `sha256=${createHmac("sha256", "key").update(c.env.body).digest("hex")}`;
      return c.json(c.req.header("x-hub-signature-256") === expected);
    });
    const response = await github.sendWebhook(`${github.url}/hook`, "key", "push", github.createRepo("acme/x"));
    expect(await response.json()).toBe(true);
  });
});
