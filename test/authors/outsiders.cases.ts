import { decodeJwt, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, test } from "vitest";
import { HOUR } from "../../registry/domain/time.ts";
import type { Repo } from "../../testkit/github/index.ts";
import {
  ACME_KEYS,
  type Client,
  createAuthorsRegistry,
  PUBLIC_URL,
  type Registry,
  release,
  steadySigner,
  WIDGET,
  WIDGET_KEYS,
} from "./harness.ts";

const [author, stranger] = [steadySigner(), steadySigner()];

const DEEDS = {
  "add a namespace key": [`${ACME_KEYS}?confirm=true`, stranger.publicKey()],
  "add a provider key": [`${WIDGET_KEYS}?confirm=true`, stranger.publicKey()],
  "retire a key": [`${WIDGET_KEYS}/${author.keyId}/retire`, { reason: "because" }],
  "revoke a key": [`${ACME_KEYS}/${author.keyId}/revoke`, { reason: "because" }],
  submit: ["/submissions", { repository: WIDGET }],
  crawl: ["/providers/acme/widget/crawl", {}],
} as const;
type Deed = keyof typeof DEEDS;
const ALL = Object.keys(DEEDS) as Deed[];
/** Anyone who is signed in may submit a public repository, or have it crawled. */
const ON_KEYS = ALL.slice(0, 4);

const FORMS: Partial<Record<Deed, [string, Record<string, string>]>> = {
  "add a namespace key": ["/submit/keys", { key: stranger.publicKey(), intent: "confirm" }],
  "add a provider key": ["/submit/keys", { provider: "widget", key: stranger.publicKey(), intent: "confirm" }],
  "retire a key": ["/submit/keys/decision", { provider: "widget", key: author.keyId, status: "retired", reason: "x" }],
  "revoke a key": ["/submit/keys/decision", { key: author.keyId, status: "revoked", reason: "x" }],
  submit: ["/submit", { repository: WIDGET }],
};

async function acme() {
  const registry = await createAuthorsRegistry();
  const repo = registry.github.createRepo(WIDGET);
  release(repo, "1.0.0", author);
  const owner = await registry.owner();
  await owner.ok("/submissions", { repository: WIDGET });
  await owner.ok(ACME_KEYS, author.publicKey());
  // So that a crawl which got through would show.
  release(repo, "1.1.0", author);
  return { ...registry, repo };
}

/** Someone else takes the name acme, and makes a repository like the old one. */
function recycle({ github }: Registry) {
  github.recycleOwner("acme");
  github.addMember("acme", "mallory", { role: "admin" });
  const repo = github.createRepo(WIDGET);
  release(repo, "9.0.0", stranger);
  return repo;
}

type Scene = Registry & { repo: Repo };
const claimsOf = async (r: Scene) => decodeJwt(await r.github.actionsToken(r.repo, PUBLIC_URL));
const bearer = (r: Scene, token: string) => r.client({ authorization: `Bearer ${token}` });

interface Outsider {
  who: string;
  enter(scene: Scene): Client | Promise<Client>;
  status: number;
  /** Part of the first refusal. */
  told: string;
  deeds?: Deed[];
  /** Leaves GitHub or the clock in a state that others cannot follow. */
  isLast?: boolean;
}

const OUTSIDERS: Outsider[] = [
  { who: "someone anonymous", enter: (r) => r.client(), status: 401, told: "Sign in" },
  { who: "another user", enter: (r) => r.signIn("mallory"), status: 403, told: "Only the user acme", deeds: ON_KEYS },
  {
    who: "a plain member, who may push",
    enter(r) {
      r.github.addMember("acme", "member");
      r.github.addCollaborator(r.repo, "member", "push");
      return r.signIn("member");
    },
    status: 403,
    told: "You are a member",
    deeds: ON_KEYS,
  },
  {
    who: "someone who is only invited to be an owner",
    enter(r) {
      r.github.inviteOwner("acme", "invited");
      return r.signIn("invited");
    },
    status: 403,
    told: "Only the user acme",
    deeds: ON_KEYS,
  },
  {
    who: "an owner who was demoted after signing in",
    async enter(r) {
      r.github.addMember("acme", "demoted", { role: "admin" });
      const client = await r.signIn("demoted");
      r.github.addMember("acme", "demoted");
      return client;
    },
    status: 403,
    told: "You are a member",
    deeds: ON_KEYS,
  },
  {
    who: "an admin of a sibling repository",
    enter(r) {
      r.github.addCollaborator(r.github.createRepo("acme/terraform-provider-other"), "sibling", "admin");
      return r.signIn("sibling");
    },
    status: 403,
    told: "Only the user acme",
    deeds: ON_KEYS,
  },
  {
    who: "the owner of a recycled name",
    enter: (r) => recycle(r) && r.signIn("mallory"),
    status: 403,
    told: "inherits nothing",
    isLast: true,
  },
  {
    who: "a user who took the name",
    enter(r) {
      r.github.recycleOwner("acme");
      r.github.createRepo(WIDGET, { ownerType: "User" });
      return r.signIn("acme");
    },
    status: 403,
    told: "inherits nothing",
    isLast: true,
  },
  {
    who: "a job under a recycled name",
    enter: (r) => r.job(recycle(r)),
    status: 403,
    told: "inherits nothing",
    isLast: true,
  },
  {
    who: "a job of another repository",
    enter: (r) => r.job(r.github.createRepo("acme/terraform-provider-third")),
    status: 403,
    told: "its own provider only",
  },
  {
    who: "the repository's own job, beyond its remit",
    enter: (r) => r.job(r.repo),
    status: 403,
    told: "its own provider only",
    deeds: ["add a namespace key", "retire a key", "revoke a key"],
  },
  {
    who: "a pull request's job",
    enter: (r) => r.job(r.repo, { event_name: "pull_request_target", ref: "refs/heads/main" }),
    status: 403,
    told: "pull request",
    deeds: ["add a provider key"],
  },
  {
    who: "a token for another audience",
    enter: (r) => r.job(r.repo, {}, "sts.example.test"),
    status: 401,
    told: `audience=${PUBLIC_URL}`,
  },
  {
    who: "an expired token",
    enter: (r) => r.job(r.repo, { exp: Math.floor(Date.now() / 1000) - 120 }),
    status: 401,
    told: "expired",
  },
  { who: "a token that never expires", enter: (r) => r.job(r.repo, { exp: undefined }), status: 401, told: '"exp"' },
  {
    who: "a token of another issuer",
    enter: (r) => r.job(r.repo, { iss: `${r.github.url}/other` }),
    status: 401,
    told: "not issued by",
  },
  {
    who: "a token signed with another key",
    async enter(r) {
      const token = new SignJWT(await claimsOf(r)).setProtectedHeader({ alg: "RS256", kid: "actions" });
      return bearer(r, await token.sign((await generateKeyPair("RS256")).privateKey));
    },
    status: 401,
    told: "does not verify",
  },
  {
    who: "an unsigned token",
    enter: async (r) => bearer(r, new UnsecuredJWT(await claimsOf(r)).encode()),
    status: 401,
    told: "does not verify",
  },
  {
    who: "a personal access token",
    enter: (r) => bearer(r, "ghp_personal"),
    status: 401,
    told: "no personal access token",
  },
  {
    who: "an expired session",
    async enter(r) {
      const client = await r.owner();
      r.advance(8 * HOUR + 1);
      return client;
    },
    status: 401,
    told: "Sign in",
    isLast: true,
  },
  {
    who: "an owner's cookie without the CSRF token",
    enter: async (r) => r.client({ cookie: (await r.owner()).credentials.cookie }),
    status: 403,
    told: "CSRF",
  },
  {
    who: "an owner's cookie with another session's CSRF token",
    enter: async (r) =>
      r.client({ ...(await r.signIn("mallory")).credentials, cookie: (await r.owner()).credentials.cookie }),
    status: 403,
    told: "CSRF",
  },
  {
    who: "an owner's browser on another site",
    enter: async (r) => r.client({ ...(await r.owner()).credentials, origin: "https://other.example.test" }),
    status: 403,
    told: "another site",
  },
];

async function expectRefused(scene: Scene, { who, enter, status, told, deeds = ALL }: Outsider) {
  const outsider = await enter(scene);
  const before = await scene.written();
  for (const deed of deeds) {
    const answer = await outsider.post(DEEDS[deed][0], DEEDS[deed][1]);
    expect(answer.status, `${who}, ${deed}: ${JSON.stringify(answer.body)}`).toBe(status);
    if (deed === deeds[0]) expect(answer.body.errors[0], who).toContain(told);
    const [path, fields] = FORMS[deed] ?? [];
    // Forms take no token.
    const formStatus = outsider.credentials.authorization ? 401 : status;
    const page = path && (await outsider.page(path, { namespace: "acme", ...fields }));
    if (page) expect(page.status, `${who}, ${deed}`).toBe(formStatus);
  }
  expect(await scene.written(), who).toEqual(before);
}

// Since they change nothing, they can share one registry.
test("each kind of outsider is refused, and nothing is written", async () => {
  const scene = await acme();
  for (const outsider of OUTSIDERS.filter(({ isLast }) => !isLast)) await expectRefused(scene, outsider);
});

test.each(OUTSIDERS.filter(({ isLast }) => isLast))("$who is refused, and nothing is written", async (outsider) =>
  expectRefused(await acme(), outsider),
);

describe("the same requests succeed for", () => {
  test.each<[string, (scene: Scene) => Promise<Client>, Deed[]]>([
    ["an owner whose membership is private", (r) => r.owner(), ALL],
    ["the repository's own job", (r) => r.job(r.repo), ["add a provider key", "submit", "crawl"]],
    ...(["maintain", "admin"] as const).map((role): [string, (scene: Scene) => Promise<Client>, Deed[]] => [
      `an outside collaborator who may ${role}`,
      (r) => {
        r.github.addCollaborator(r.repo, "carol", role);
        return r.signIn("carol");
      },
      ["add a provider key", "retire a key"],
    ]),
  ])("%s", async (_, enter, deeds) => {
    const scene = await acme();
    const insider = await enter(scene);
    const before = await scene.written();
    for (const deed of deeds) await insider.ok(DEEDS[deed][0], DEEDS[deed][1]);
    expect((await scene.written()).tree).not.toEqual(before.tree);
  });
});

test("a user manages the namespace of their own name, which is then bound to their id", async () => {
  const registry = await createAuthorsRegistry();
  const solo = await registry.signIn("Solo");
  await solo.ok("/namespaces/SOLO/keys?confirm=true", author.publicKey());
  const { id } = (await solo.get("/session")).body;
  expect(await registry.log()).toMatchObject([
    { action: "namespace-bound", detail: `GitHub account ${id}` },
    { action: "key-added", actor: `github:Solo#${id}`, subject: "solo", detail: author.fingerprint },
  ]);

  registry.github.recycleOwner("solo");
  const heir = await registry.signIn("solo");
  expect((await heir.post("/namespaces/solo/keys?confirm=true", stranger.publicKey())).status).toBe(403);
});

test("a recycled name inherits nothing from packages that the operator added, and cannot add to them", async () => {
  const registry = await createAuthorsRegistry();
  release(registry.github.createRepo(WIDGET), "1.0.0", author);
  await registry.ok("add", WIDGET);
  recycle(registry);
  registry.github.createRepo("acme/terraform-provider-fresh");
  const mallory = await registry.signIn("mallory");
  const before = await registry.written();
  expect((await mallory.post(`${ACME_KEYS}?confirm=true`, stranger.publicKey())).status).toBe(403);
  expect((await mallory.post("/providers/acme/fresh/keys?confirm=true", stranger.publicKey())).status).toBe(403);
  expect((await mallory.post("/submissions", { repository: "acme/terraform-provider-fresh" })).status).toBe(403);
  expect(await registry.written()).toEqual(before);
});

test("an alias cannot be submitted, and its keys belong to its target's owner", async () => {
  const registry = await createAuthorsRegistry();
  const { github } = registry;
  release(github.createRepo("opentofu/terraform-provider-null"), "1.0.0", author);
  release(github.createRepo("hashicorp/terraform-provider-null"), "1.0.0", stranger);
  github.addMember("opentofu", "olive", { role: "admin" });
  github.addMember("hashicorp", "mallory", { role: "admin" });
  const [olive, mallory] = [await registry.signIn("olive"), await registry.signIn("mallory")];
  await olive.ok("/submissions", { repository: "opentofu/terraform-provider-null" });

  const before = await registry.written();
  const submitted = await mallory.post("/submissions", { repository: "hashicorp/terraform-provider-null" });
  expect([submitted.status, submitted.body.errors[0]]).toEqual([409, expect.stringContaining("is an alias")]);
  for (const path of ["/namespaces/hashicorp/keys", "/providers/hashicorp/null/keys"]) {
    expect((await mallory.post(`${path}?confirm=true`, stranger.publicKey())).status).toBe(403);
  }
  expect(await registry.written()).toEqual(before);

  await olive.ok("/providers/hashicorp/null/keys", author.publicKey());
  expect(Object.keys(registry.snapshot())).toContainEqual(expect.stringMatching(/^keys\/o\/opentofu\/null\//));
});

test("the GitHub account with the name of a namespace of uploads has no say in it", async () => {
  const registry = await createAuthorsRegistry();
  await registry.put(registry.pathOf("acme/widget"), { published: true, versions: [] });
  for (const name of [WIDGET, "acme/terraform-aws-network"]) registry.github.createRepo(name);
  const owner = await registry.owner();
  const before = await registry.written();
  for (const [path, content] of [
    ...Object.values(DEEDS),
    ["/submissions", { repository: "acme/terraform-aws-network" }] as const,
  ]) {
    expect([403, 409], path).toContain((await owner.post(path, content)).status);
  }
  expect(await registry.written()).toEqual(before);
});
