import { createHash } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { DAY, HOUR } from "../../registry/domain/time.ts";
import { folderWith } from "../../testkit/files.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { startIssuer } from "../../testkit/identity-providers.ts";
import { ADMIN_TOKEN, RUNTIMES, type Runtime, registryForTest } from "../http/runtimes.ts";
import { eventually } from "../support/world.ts";
import { apiOf } from "./support.ts";
import { createVisitor } from "./visitor.ts";

const PUBLIC_URL = "https://registry.example.test";
const VERIFIER = "a-verifier-of-the-length-that-the-standard-asks-for";
const redirect_uri = "http://localhost:10000/login";

async function setUp(runtime: Runtime) {
  const [issuer, github] = await Promise.all([startIssuer(), startGitHub()]);
  onTestFinished(() => github.close());
  const variables = { ...issuer.env, ...github.env, TOFU_REGISTRY_PUBLIC_URL: PUBLIC_URL };
  const registry = await registryForTest(runtime, variables);
  const send = (async (url: string, init?: RequestInit) => {
    if (url.startsWith(redirect_uri)) return new Response(new URL(url).searchParams.get("error_description"));
    return url.startsWith(issuer.url) ? fetch(url, init) : registry.get(url.replace(PUBLIC_URL, ""), init);
  }) as typeof fetch;
  const api = apiOf(PUBLIC_URL, send);

  const run = (line: string, token = ADMIN_TOKEN) => registry.command(line.split(" "), { TOFU_REGISTRY_TOKEN: token });
  async function ok(line: string, token?: string) {
    const result = await run(line, token);
    expect(result.code, result.output).toBe(0);
    return result;
  }
  async function refused(line: string, token?: string) {
    const result = await run(line, token);
    expect(result.code, line).not.toBe(0);
    return result.lines.at(-1).msg;
  }

  async function redeem(code: string): Promise<string> {
    const body = new URLSearchParams({ grant_type: "authorization_code", code, code_verifier: VERIFIER, redirect_uri });
    const { access_token, error } = await (await send(`${PUBLIC_URL}/oauth/token`, { method: "POST", body })).json();
    return access_token ?? error;
  }
  /** Signs in with a browser, which can then approve `tofu login`. */
  async function signIn(login: string) {
    const browser = createVisitor(send);
    const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
    const query = { response_type: "code", redirect_uri, code_challenge, code_challenge_method: "S256" };
    const page = await browser.signIn(`${PUBLIC_URL}/oauth/authorize?${new URLSearchParams(query)}`, login);
    const code = async () =>
      new URL((await browser.request(page.url, { csrf: page.csrf })).location as string).searchParams.get(
        "code",
      ) as string;
    return { page, browser, code, token: async () => redeem(await code()) };
  }

  return {
    ...{ registry, issuer, github, api, ok, refused, signIn, redeem },
    secret: async (line: string, token?: string) => (await ok(line, token)).stdout.trim(),
    works: async (token: string) => (await api.call(token, "GET", "/api/v1/whoami")).ok,
    /** Rounded to hours. */
    async lifetimeOf(token: string) {
      const { expires } = await (await api.call(token, "GET", "/api/v1/whoami")).json();
      return expires && Math.round((Date.parse(expires) - Date.now()) / HOUR) * HOUR;
    },
  };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("a CI job publishes only from a release's ref, and by a group's rule only its own package", async () => {
    const { issuer, github, api, ok } = await setUp(runtime);
    for (const namespace of ["platform", "acme"]) await ok(`private add ${namespace}`);
    const gitLab = `trust add gitlab-ci --issuer ${issuer.url}`;
    const [group] = (await ok(`${gitLab} --group platform --scope publish --namespace platform`)).lines;
    const job = (project: string, claims = {}) => issuer.gitLabToken(project, PUBLIC_URL, claims);
    const publishes = async (token: Promise<string>, address: string) => (await api.publish(await token, address)).ok;
    const network = "platform/network/aws";

    for (const other of ["platform/dns", "platform/sub/network", "platform/net.work", "platform/network-"])
      expect(await publishes(job(other), network), other).toBe(false);
    expect(await publishes(job("platform/network"), network)).toBe(true);
    expect(await publishes(job("platform/sub/network"), "platform/sub--network/aws")).toBe(true);
    expect((await api.read(await job("platform/dns"), network)).status).toBe(200);
    const second = await api.publish(await job("platform/terraform-aws-network"), network, "2.0.0");
    expect([second.status, await second.text()]).toEqual([403, expect.stringContaining("came first")]);
    expect(await publishes(job("platform/network", { project_id: "999999", job_project_id: "999999" }), network)).toBe(
      false,
    );

    const onBranch = (ref: string, ref_protected = "false") =>
      job("platform/network", { ref, ref_type: "branch", ref_protected });
    for (const token of [
      onBranch("main"),
      onBranch("release", "true"),
      job("platform/network", { ref_protected: "false" }),
    ])
      expect(await publishes(token, network)).toBe(true);
    for (const branch of ["wip", "main2", "refs/tags/v1"])
      expect(await publishes(onBranch(branch), network), branch).toBe(false);
    expect(await (await api.publish(await onBranch("wip"), network)).text()).toContain("only from tags");
    expect((await api.read(await onBranch("wip"), network)).status).toBe(200);

    await ok(`trust remove ${group.id}`);
    await ok(`${gitLab} --group platform --scope publish --namespace platform`);
    expect(await publishes(job("platform/terraform-aws-network"), network)).toBe(true);
    await ok(`${gitLab} --project platform/network --ref refs/* --scope publish --package ${network}`);
    expect(await publishes(onBranch("wip"), network)).toBe(true);
    await ok(`${gitLab} --group platform --any-package --scope publish --namespace platform`);
    expect(await publishes(job("platform/dns"), network)).toBe(true);

    await ok(
      "trust add github-actions --group acme --scope publish --namespace acme --scope read --namespace platform",
    );
    const repo = github.createRepo("acme/terraform-aws-network");
    const action = (claims = {}) => github.actionsToken(repo, PUBLIC_URL, claims);
    expect(await publishes(action(), "acme/network/aws")).toBe(true);
    expect(await publishes(action({ ref: "refs/heads/wip" }), "acme/network/aws")).toBe(false);
    for (const address of ["acme/network/google", "acme/dns/aws", network])
      expect(await publishes(action(), address)).toBe(false);
    expect((await api.read(await action(), network)).status).toBe(200);
  });

  test("a CI job approves only from a release's ref, also by a group's rule that publishes", async () => {
    const { issuer, api, ok } = await setUp(runtime);
    const gitLab = `trust add gitlab-ci --issuer ${issuer.url}`;
    const [scanner] = (await ok(`${gitLab} --project security/scan --scope approve --namespace acme`)).lines;
    await ok(`${gitLab} --group ops --scope publish --namespace ops --scope approve --namespace acme`);
    const review = async (project: string, ref: string) => {
      const token = await issuer.gitLabToken(project, PUBLIC_URL, { ref, ref_type: "branch", ref_protected: "false" });
      return api.call(token, "GET", "/api/v1/admin/approval/settings");
    };
    for (const project of ["security/scan", "ops/scan"]) {
      const refused = await review(project, "wip");
      expect([refused.status, await refused.text()], project).toEqual([403, expect.stringContaining("only from tags")]);
      await eventually(async () => expect((await review(project, "main")).status, project).toBe(200));
    }
    await ok(`trust remove ${scanner.id}`);
    await ok(`${gitLab} --project security/scan --ref refs/* --scope approve --namespace acme`);
    expect((await review("security/scan", "wip")).status).toBe(200);
  });

  test("a namespace's admin stays within it, and a person's access ends at once", async () => {
    const { registry, issuer, api, ok, refused, secret, signIn, redeem, works, lifetimeOf } = await setUp(runtime);
    Object.assign(issuer.people, {
      u1: { idToken: { groups: ["leads"], email: "Kim@example.com", email_verified: true } },
      u2: { idToken: { groups: ["operators"] } },
    });
    const [leads] = (
      await ok("trust add oidc --group leads --scope admin --namespace team-* --scope read --namespace *")
    ).lines;
    await ok("trust add oidc --group operators --scope admin --namespace *");
    const kim = await signIn("u1");
    const [login, operator] = [await kim.token(), await (await signIn("u2")).token()];
    const foreign = await secret("token create ci --scope publish --namespace team-a,finance", operator);

    // She needs nothing but what `tofu login` wrote.
    const credentials = { credentials: { [new URL(registry.url).host]: { token: login } } };
    const HOME = folderWith({ ".terraform.d/credentials.tfrc.json": JSON.stringify(credentials) });
    const asKim = (line: string) => registry.command(line.split(" "), { HOME, TOFU_REGISTRY_ADMIN_TOKEN: undefined });
    expect((await asKim("private add team-a")).code).toBe(0);
    expect((await asKim("private add finance")).code).toBe(1);
    await ok("private add finance", operator);
    expect((await asKim("private list")).lines).toEqual([{ namespace: "team-a" }]);
    const ci = (await asKim("token create ci --scope publish --namespace team-a*")).stdout.trim();
    expect((await api.publish(ci, "team-a/vpc/aws")).status).toBe(201);
    const deputy = await secret("token create deputy --scope admin --namespace team-a*", login);
    const reader = await secret("token create reader --scope read --package team-a/vpc/aws", deputy);
    expect(await Promise.all([ci, deputy, reader].map(lifetimeOf))).toEqual([90 * DAY, 7 * DAY, 7 * DAY]);
    const [rule] = (await ok("trust add gitlab-ci --group a --scope publish --namespace team-a", login)).lines;
    expect(await refused("trust add oidc --user kim --id u2 --scope read --namespace team-a", login)).toContain("--id");

    for (const [line, said, token = login] of [
      ["token create x --scope read", "only of team-*"],
      ["token create x --scope metrics", "only of team-*"],
      ["token create x --scope read --namespace team*", "only of team-*"],
      ["token create x --scope read --namespace team-a --scope read --package */vpc/aws", "only of team-*"],
      ["token create x --scope read --namespace team-*", "only of team-a*", deputy],
      ["token create x --scope read --namespace team-a --expires 91d", "at most 90 d"],
      ["token rotate deputy --expires 8d", "ends then", deputy],
      ["trust add oidc --group all --scope read --namespace finance", "only of team-*"],
      ["trust add oidc --user u1 --scope admin --namespace team-a", "whole registry"],
      [`trust add gitlab-ci --issuer ${issuer.url} --group a --scope read --namespace team-a`, "issuer"],
      [`trust remove ${leads.id}`, "no trust rule"],
      [`token revoke ${foreign}`, "no such token"],
      [`token rotate ${foreign}`, "no such token"],
      ["token revoke oidc:u2", "no token named"],
      ["token limit 1d", "whole registry"],
      ["person block u2", "whole registry"],
      ["person list", "whole registry"],
    ]) {
      expect(await refused(line, token), line).toContain(said);
    }
    const names = ["team-a*:ci", "team-a*:deputy", "team-a:reader"];
    expect((await ok("token list", login)).lines.map(({ name }) => name)).toEqual(names);
    expect((await ok("trust list", login)).lines).toMatchObject([{ id: rule.id, made_by: "oidc:Kim@example.com" }]);
    expect((await ok("token revoke deputy", login)).lines[1].outlasting).toEqual(["token team-a:reader"]);
    const removed = await ok(`trust remove ${leads.id}`, operator);
    expect(removed.lines[1].outlasting).toEqual(["token team-a*:ci", `rule ${rule.id}`]);
    expect(await refused("token list", login)).toContain("is no admin");

    await ok("trust add oidc --group leads --scope read --namespace *");
    const [byId] = (await ok("trust add oidc --user u1 --scope read --namespace a")).lines;
    const code = await kim.code();
    const [blocked] = (await ok("person block KIM@Example.com", operator)).lines;
    expect(blocked).toMatchObject({ people: ["oidc:Kim@example.com"], removed_rules: [byId.id] });
    expect(await Promise.all([login, ci, reader, operator, foreign].map(works))).toEqual([
      false,
      false,
      false,
      true,
      true,
    ]);
    expect(await redeem(code)).toBe("invalid_grant");
    expect((await kim.browser.request(`${PUBLIC_URL}/api/v1/whoami`)).status).toBe(401);
    issuer.people.u1 = { idToken: { groups: ["leads"], email: "kim.new@example.com", email_verified: true } };
    expect((await signIn("u1")).page.text).toMatch(/^The operator has ended the access/);
    expect((await ok("person list")).lines).toMatchObject([{ name: "kim@example.com" }]);
    await ok("person unblock u1");
    expect([await works(await (await signIn("u1")).token()), await works(login)]).toEqual([true, false]);
  });

  test("a namespace's admin token that never expires makes none that does not", async () => {
    const { secret, lifetimeOf } = await setUp(runtime);
    const admin = await secret("token create team --scope admin --namespace team");
    expect(await lifetimeOf(await secret("token create ci --scope read --namespace team", admin))).toBe(90 * DAY);
  });

  test("a token is rotated with an overlap, and none outlives the longest lifetime", async () => {
    const { issuer, ok, refused, secret, signIn, works, lifetimeOf } = await setUp(runtime);
    const first = await secret(
      "token create ci --scope read --namespace a --scope publish --namespace b --expires 30d",
    );
    const second = await secret("token rotate ci --overlap 2h");
    const third = await secret("token rotate ci --overlap 0");
    expect([await lifetimeOf(first), await works(second), await lifetimeOf(third)]).toEqual([
      2 * HOUR,
      false,
      30 * DAY,
    ]);
    const listed = (await ok("token list")).lines;
    expect(listed).toMatchObject([{ name: expect.stringMatching(/^ci~/) }, { name: "ci", grants: listed[0].grants }]);
    await ok("token revoke ci");
    expect([await works(first), await works(third)]).toEqual([false, false]);

    const lasting = await secret("token create lasting --scope read");
    expect((await ok("token limit 2d")).lines).toEqual([{ longest_lifetime: 172_800, shortened: ["lasting"] }]);
    expect(await refused("token create long --scope read --expires 3d")).toContain("longest lifetime here is 2 d");
    await ok("trust add oidc --user bob --scope read --namespace a");
    issuer.people.bob = {};
    const login = await (await signIn("bob")).token();
    const tokens = [lasting, login, await secret("token create new --scope read"), await secret("token rotate new")];
    expect(await Promise.all(tokens.map(lifetimeOf))).toEqual([2 * DAY, 2 * DAY, DAY, 2 * DAY]);
    expect(await refused("token rotate oidc:bob")).toContain("Only a token from");
    await ok("token limit none");
    const unlimited = await secret("token create unlimited --scope read");
    expect([await lifetimeOf(lasting), await lifetimeOf(unlimited)]).toEqual([2 * DAY, undefined]);
  });
});
