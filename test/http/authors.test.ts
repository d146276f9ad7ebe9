import { mapAsync } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { giveGroups } from "../../testkit/identity-providers.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { cookiesOf, APPROVAL_ENV as SIGN_IN } from "../authors/fixtures.ts";
import { eventually } from "../support/world.ts";
import { ADMIN_TOKEN, type Registry, RUNTIMES, refusal, registryWithGitHub } from "./runtimes.ts";

const PUBLIC_URL = SIGN_IN.TOFU_REGISTRY_PUBLIC_URL;
// Each runtime verifies this curve with other code.
const author = createSigner({ algorithm: "brainpoolP256r1" as never });

/** Goes through GitHub's pages, and returns a way to post to the API as that person, or to get a path. */
async function signIn(registry: Registry, login: string) {
  const start = await registry.get("/login/github", { redirect: "manual" });
  const form = { method: "POST", body: new URLSearchParams({ login }), redirect: "manual" } as const;
  const callback = (await fetch(start.headers.get("location"), form)).headers.get("location").replace(PUBLIC_URL, "");
  const cookie = cookiesOf(await registry.get(callback, { headers: { cookie: cookiesOf(start) }, redirect: "manual" }));
  const { csrf_token } = await registry.json("/api/v1/session", { headers: { cookie } });
  return (path: string, content?: string | object) => {
    if (content === undefined) return registry.get(path, { headers: { cookie } });
    const type = typeof content === "string" ? "text/plain" : "application/json";
    const headers = { cookie, "x-csrf-token": csrf_token, "content-type": type };
    const body = typeof content === "string" ? content : JSON.stringify(content);
    return registry.get(`/api/v1${path}`, { method: "POST", headers, body });
  };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("an author signs in and submits a provider and its key, and a job announces the next release", async () => {
    const { github, registry } = await registryWithGitHub(runtime, { ...SIGN_IN, TOFU_REGISTRY_SUBMISSIONS: "open" });
    const repo = github.createRepo("acme/terraform-provider-widget");
    const release = (version: string) =>
      repo.release(`v${version}`, providerAssets({ repository: repo.name, version, signer: author }));
    const trust = async () =>
      (await registry.json("/api/v1/providers/acme/widget/status")).versions.map((entry) => entry.trust);
    release("1.0.0");
    github.addMember("acme", "olive", { role: "admin", public: false });
    const [owner, passerby] = [await signIn(registry, "olive"), await signIn(registry, "pat")];

    expect((await passerby("/submissions", { repository: repo.fullName })).status).toBe(200);
    expect(await trust()).toEqual(["countersigned"]);
    await refusal(passerby("/namespaces/acme/keys", author.publicKey()), 403);
    const registered = await owner("/namespaces/acme/keys", author.publicKey());
    expect(registered.status, await registered.text()).toBe(200);
    await eventually(async () => expect(await trust()).toEqual(["signed"]));

    release("1.1.0");
    const job = bearer(await github.actionsToken(repo, PUBLIC_URL));
    expect((await registry.get("/api/v1/providers/acme/widget/crawl", { ...job, method: "POST" })).ok).toBe(true);
    await eventually(async () => expect(await trust()).toEqual(["signed", "signed"]));

    const vault = await signIn(registry, "vault");
    expect((await registry.get("/api/v1/access/namespaces/vault", { ...bearer(ADMIN_TOKEN), method: "PUT" })).ok).toBe(
      true,
    );
    await refusal(vault("/namespaces/vault/keys?confirm=true", author.publicKey()), 403);

    const start = await registry.get("/login/github", { redirect: "manual" });
    const state = new URL(start.headers.get("location")).searchParams.get("state");
    const headers = { cookie: cookiesOf(start) };
    const statuses: number[] = [];
    while (statuses.length < 50 && statuses.at(-1) !== 429)
      statuses.push((await registry.get(`/auth/callback?code=wrong&state=${state}`, { headers })).status);
    expect([statuses[19], statuses.at(-1)]).toEqual([401, 429]);
  });

  test("a repository's owner sees the decision on what someone else submitted, and a mere member does not", async () => {
    const { github, registry } = await registryWithGitHub(runtime, SIGN_IN);
    const { command } = registry;
    github.addMember("acme", "olive", { role: "admin", public: false });
    giveGroups(github, { olive: ["acme"], mel: ["acme"] });
    github.addMember("acme", "mel", { role: "member", public: true });
    const users = Object.fromEntries(
      await mapAsync(["pat", "olive", "mel", "sam"], async (login) => [login, await signIn(registry, login)]),
    );
    const repos = ["acme/terraform-aws-net", "sam/terraform-aws-dns"].map((name) => github.createRepo(name));
    for (const { fullName: repository } of repos) await users.pat("/submissions", { repository });
    expect((await command(["submissions", "reject", "1", "--reason", "A <b>copy</b>."])).code).toBe(0);
    expect((await command(["add", repos[1].fullName])).code).toBe(0);

    const states = async (answer: Promise<Response>) =>
      (await (await answer).json()).submissions.map(({ address, state }) => `${address} ${state}`);
    const [net, dns] = ["acme/net/aws rejected", "sam/dns/aws accepted"];
    expect(await mapAsync(Object.values(users), (user) => states(user("/api/v1/submissions")))).toEqual([
      [dns, net],
      [net],
      [],
      [dns],
    ]);
    const job = bearer(await github.actionsToken(repos[0], PUBLIC_URL));
    expect(await states(registry.get("/api/v1/submissions", job))).toEqual([net]);
    const page = await (await users.olive("/submit")).text();
    for (const text of ["submitted by pat", "A &lt;b&gt;copy&lt;/b&gt;."]) expect(page).toContain(text);
  });

  test("the operator approves and rejects through the admin API, and the website then shows the package", async () => {
    const variables = { ...SIGN_IN, TOFU_REGISTRY_SUBMISSIONS: "approval", TOFU_REGISTRY_WEBHOOK_SECRET: "secret" };
    const { github, registry } = await registryWithGitHub(runtime, variables);
    const repo = github.createRepo("acme/terraform-aws-network", { description: "Subnets & <routes>" });
    repo.commit({ "README.md": "# Lays out a network", "main.tf": 'variable "cidr_block" { type = string }' });
    repo.tag("v1.0.0");
    github.createRepo("acme/terraform-aws-spam").tag("v1.0.0");
    const user = await signIn(registry, "pat");
    for (const repository of [repo.fullName, "acme/terraform-aws-spam"]) await user("/submissions", { repository });
    await refusal(registry.get("/v1/modules/acme/network/aws/versions"), 404);

    const [wanted, spam] = (await (await registry.admin("/submissions")).json()).submissions;
    const decide = (path: string, body?: string) => registry.admin(`/submissions/${path}`, { method: "POST", body });
    await refusal(decide(`${spam.id}/reject`, "{}"), 400);
    expect((await decide(`${spam.id}/reject`, '{"reason": "Spam."}')).status).toBe(204);
    expect((await decide(`${wanted.id}/approve`)).status).toBe(204);
    await refusal(decide(`${spam.id}/approve`), 409);
    expect(await registry.versions("acme/network/aws")).toEqual(["1.0.0"]);

    const page = async (path: string) => (await registry.get(path, { headers: { accept: "text/html" } })).text();
    await eventually(async () => {
      expect((await registry.json("/api/v1/search?q=subnet")).results).toMatchObject([{ address: "acme/network/aws" }]);
      expect(await page("/modules/acme/network/aws")).toContain("Lays out a network");
    });
    const home = await page("/search?q=network");
    expect(home).toContain("Subnets &amp; &lt;routes&gt;");
    const stylesheet = await registry.get(/href="[^"]*?(\/assets\/[^"]+\.css[^"]*)"/.exec(home)[1]);
    expect([stylesheet.status, stylesheet.headers.get("content-type")]).toEqual([
      200,
      expect.stringContaining("text/css"),
    ]);
    for (const path of ["/", "/health", "/namespaces/acme", "/submit"])
      expect((await registry.get(path)).status, path).toBe(200);
  });
});
