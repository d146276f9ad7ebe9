import { expect, test } from "vitest";
import { createSigner } from "../../testkit/gpg.ts";
import { giveGroups } from "../../testkit/identity-providers.ts";
import { createWarmWorld } from "../support/warm.ts";
import { cookiesOf, PUBLIC_URL, release, SIGN_IN_ENV, WIDGET, WIDGET_KEYS } from "./fixtures.ts";

const ADMIN = "an-admin-token-for-tests";

test("on a closed registry, authors and jobs pass its own rules first, and then the usual ones", async () => {
  const world = await createWarmWorld({ validate: false, env: { ...SIGN_IN_ENV, TOFU_REGISTRY_ADMIN_TOKEN: ADMIN } });
  const { github } = world;
  const author = createSigner();
  const repo = github.createRepo(WIDGET);
  release(repo, "1.0.0", author);
  github.createRepo("vault/terraform-provider-widget");
  github.addMember("acme", "olive", { role: "admin" });
  github.addMember("acme", "member");
  giveGroups(github, { olive: ["acme"], member: ["acme"] });
  await world.ok("private", "add", "vault");
  await world.ok("trust", "add", "github", "--group", "acme", "--scope", "read", "--namespace", "*");
  const reader = (await world.ok("token", "create", "reader", "--scope", "read")).stdout.trim();
  const server = await world.serve(["--private", "--public-url", PUBLIC_URL]);
  const get = (path: string, cookie = "") =>
    server.get(path.replace(PUBLIC_URL, ""), { headers: { cookie, accept: "text/html" }, redirect: "manual" });
  const post = (path: string, headers: Record<string, string>, body: string) =>
    server.get(`/api/v1${path}`, { method: "POST", headers, body });

  /** Goes to GitHub and back, and returns the cookies that a browser then has. */
  async function through(path: string, login: string) {
    const start = await get(path);
    expect(start.headers.get("location")).toContain(`${github.url}/login/oauth/`);
    const form = { method: "POST", body: new URLSearchParams({ login }), redirect: "manual" } as const;
    const callback = (await fetch(start.headers.get("location"), form)).headers.get("location");
    const done = await get(callback, cookiesOf(start));
    expect(done.status, await done.text()).toBe(303);
    return cookiesOf(done);
  }
  async function signIn(login: string) {
    const cookie = await through("/login/github", login);
    const { csrf_token } = await (await get("/api/v1/session", cookie)).json();
    return { cookie, "x-csrf-token": csrf_token };
  }

  for (const path of ["/submit", "/submit/keys"]) {
    expect((await get(path)).headers.get("location")).toBe(`${PUBLIC_URL}/login?next=${encodeURIComponent(path)}`);
  }
  const submission = JSON.stringify({ repository: WIDGET });
  const [olive, member] = [await signIn("olive"), await signIn("member")];
  const job = { authorization: `Bearer ${await github.actionsToken(repo, PUBLIC_URL)}` };
  for (const headers of [
    {},
    job,
    { ...olive, cookie: `__Host-registry_access=${reader}` },
    { authorization: `Bearer ${ADMIN}` },
  ]) {
    expect((await post("/submissions", headers, submission)).status).toBe(401);
  }
  expect((await server.get(`/api/v1${WIDGET_KEYS}`)).status).toBe(401);
  expect((await post("/submissions", olive, '{"repository": "vault/terraform-provider-widget"}')).status).toBe(202);
  expect(world.snapshot()).toEqual({});

  expect((await post("/submissions", member, submission)).status).toBe(200);
  expect((await post(WIDGET_KEYS, member, author.publicKey())).status).toBe(403);
  expect((await post(WIDGET_KEYS, olive, author.publicKey())).status).toBe(200);
  expect(await (await get("/submit/result?address=acme/widget", olive.cookie)).text()).toContain(author.keyId);

  await world.ok("trust", "add", "github-actions", "--project", WIDGET, "--scope", "read", "--namespace", "acme");
  release(repo, "1.1.0", author);
  expect((await post("/submissions", job, submission)).status).toBe(403);
  expect((await post(WIDGET_KEYS, job, author.publicKey())).status).toBe(200);
  const { status } = await (await post("/providers/acme/widget/crawl", job, "")).json();
  expect(status.versions.map(({ trust }) => trust)).toEqual(["signed", "signed"]);
  expect(server.output()).not.toMatch(/gho_|MustNeverBeLogged|eyJ/);
});
