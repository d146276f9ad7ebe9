// @module-tag quick
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HOUR, MINUTE } from "../../registry/domain/time.ts";
import { createHarness, NETWORK, versionsUpTo, WIDGET } from "./harness.ts";

// Answers that users of the real GitHub have reported, and that its schemas do not describe.

type Asked = { url: URL; body: string; authorized: boolean; real(): Promise<Response> };

/** Replaces some of the stand-in's answers, until the returned function is called. */
function answer(instead: (asked: Asked) => Response | Promise<Response> | false | undefined) {
  const send = globalThis.fetch;
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init = {}) => {
    const real = () => send(url, init);
    const authorized = new Headers(init.headers).has("authorization");
    return instead({ url: new URL(String(url)), body: String(init.body ?? ""), authorized, real }) || real();
  });
  onTestFinished(() => spy.mockRestore());
  return () => spy.mockRestore();
}

/** GraphQL's answer, with an error in place of each chosen repository. */
async function failingFor({ body, real }: Asked, type: string, isChosen: (name: string) => boolean) {
  const { data } = (await (await real()).json()) as { data: Record<string, unknown> };
  const aliases = [...body.matchAll(/(r\d+): repository\([^)]*\)/g)].filter(([text]) => isChosen(text));
  for (const [, alias] of aliases) data[alias] = null;
  return Response.json({ data, errors: aliases.map(([, alias]) => ({ type, path: [alias], message: "No." })) });
}

const isGraphql = ({ pathname }: URL) => pathname.endsWith("/graphql");
const isRest = ({ pathname }: URL) => pathname.startsWith("/api/v3/");

describe("403", () => {
  const fenced = () => Response.json({ message: "The `acme` organization has an IP allow list." }, { status: 403 });

  test("a public repository whose owner turns the token away is read without it", async () => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    h.github.setQuota("core", { limit: 5000, remaining: 4000 });
    answer((asked) => {
      if (isGraphql(asked.url)) return failingFor(asked, "FORBIDDEN", (name) => name.includes("acme"));
      return asked.authorized && asked.url.pathname.includes("/acme/") && fenced();
    });
    const { added, quota } = await h.sweep();
    expect(added).toBe(1);
    expect(quota.core?.limit).not.toBe(60);
  });

  test("if that fails too, GitHub's reason is given, and nothing is taken for deleted", async () => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    await h.sweep();
    answer(({ url, authorized }) => isRest(url) && (authorized ? fenced() : Response.json({}, { status: 404 })));
    expect(await h.audit()).toMatchObject({ lost: false, error: { message: expect.stringContaining("allow list") } });
  });

  test("a repository that GitHub has disabled is withdrawn, and is no rate limit", async () => {
    const h = await createHarness();
    for (const { publish } of [h.provider(), h.module()]) publish("1.0.0");
    await h.sweep();
    const restore = answer((asked) => {
      if (isGraphql(asked.url)) return failingFor(asked, "FORBIDDEN", (name) => name.includes("acme"));
      if (!asked.url.pathname.includes("/acme/") && !asked.url.pathname.includes("/repositories/")) return false;
      if (isRest(asked.url))
        return Response.json({ message: "Repository access blocked", block: { reason: "tos" } }, { status: 403 });
      return new Response("Access to this repository has been disabled by GitHub staff for abuse.", { status: 403 });
    });
    expect((await h.sweep({ targetDuration: 20_000 })).withdrawn).toBe(2);
    restore();
    await h.sweep();
    expect([await h.listed(), await h.listed(NETWORK)]).toEqual([["1.0.0"], ["1.0.0"]]);
  });
});

describe("GraphQL's errors under 200", () => {
  test("repositories that a query had no resources left for are asked about again", async () => {
    const h = await createHarness();
    const providers = ["a", "b", "c", "d"].map((name) => h.provider(`acme/terraform-provider-${name}`));
    const releases = providers.map(({ publish }) => publish("1.0.0"));
    await h.sweep();
    for (const release of releases) release.delete();
    answer((asked) => {
      let served = 0;
      return isGraphql(asked.url) && failingFor(asked, "RESOURCE_LIMITS_EXCEEDED", () => ++served > 1);
    });
    expect((await h.sweep()).withdrawn).toBe(4);
  });

  test("when every query fails, halving does not use up the quota", async () => {
    const h = await createHarness({ rotation: true });
    let queries = 0;
    answer(({ url }) => isGraphql(url) && ++queries > 0 && Response.json({ errors: [{ message: "Broken." }] }));
    const { prober } = h.connect();
    const batch = versionsUpTo(100).map((name) => ({ owner: "acme", name }));
    for (let count = 0; count < 3; count++) expect(await prober.probe("module", batch)).toHaveLength(100);
    expect(queries).toBeLessThan(40);
  });
});

describe("lists", () => {
  test("releases that time out a hundred at a time are read in smaller pages", async () => {
    const h = await createHarness({ validate: false });
    const widget = h.provider();
    widget.publish("1.0.0");
    for (const name of versionsUpTo(30, "nightly-")) widget.repo.release(name);
    answer(
      ({ url }) =>
        url.pathname.endsWith("/releases") &&
        Number(url.searchParams.get("per_page")) > 25 &&
        new Response("", { status: 504 }),
    );
    expect((await h.sweep()).added).toBe(1);
  });

  test("a page that follows a full and unchanged one is found", async () => {
    const h = await createHarness({ rotation: true, validate: false });
    for (const name of versionsUpTo(100, "acme/a")) h.github.createLightRepo(name, { tags: [] });
    const { accounts } = h.connect();
    const count = async () => (await accounts.repositoriesOf({ id: 1, login: "acme", isOrganisation: false })).length;
    expect(await count()).toBe(100);
    h.github.createLightRepo("acme/z", { tags: [] });
    expect(await count()).toBe(101);
  });

  test("a release that the probe shows before the list does is listed at the next sweep", async () => {
    const h = await createHarness();
    h.provider().publish("1.0.0");
    const restore = answer(({ url }) => url.pathname.endsWith("/releases") && Response.json([]));
    await h.sweep();
    restore();
    await h.sweep();
    expect(await h.listed()).toEqual(["1.0.0"]);
  });

  test("a list of releases that is empty for a while causes no download", async () => {
    const h = await createHarness({ rotation: true });
    h.provider().publish("1.0.0");
    await h.sweep();
    const restore = answer(({ url }) => url.pathname.endsWith("/releases") && Response.json([]));
    await h.sweep();
    expect(h.asked("download")).toEqual([]);
    restore();
    await h.sweep();
    expect(h.asked("download")).toEqual([]);
  });

  test("an empty list of tags that the API contradicts withdraws nothing", async () => {
    const h = await createHarness();
    h.module().publish("1.0.0");
    h.write(h.pathOf(NETWORK), { versions: [{ version: "v1.0.0" }] });
    answer(({ url }) => url.pathname.endsWith("/git-upload-pack") && new Response("0000"));
    await h.audit(NETWORK);
    expect(await h.listed(NETWORK)).toEqual(["1.0.0"]);
  });
});

test("a version comes back although its restored files were still served stale when they were seen", async () => {
  const h = await createHarness();
  const widget = h.provider();
  const release = widget.publish("1.0.0");
  await h.sweep();
  const restore = answer(async ({ url, real }) => {
    const response = await real();
    if (!url.pathname.endsWith("SHA256SUMS") || response.status !== 200) return response;
    return new Response((await response.text()).replace(/^\w{8}/gm, "00000000"));
  });
  release.upload("notes.txt", Buffer.from("Any change brings a check."));
  expect((await h.sweep()).withdrawn).toBe(1);
  restore();
  h.advance(16 * MINUTE);
  await h.sweep();
  expect(await h.listed()).toEqual(["1.0.0"]);
});

test("the second looks at a withdrawn version come to an end", async () => {
  const h = await createHarness();
  const release = h.provider().publish("1.0.0");
  await h.sweep();
  release.delete();
  await h.sweep();
  const visits: number[] = [];
  for (const wait of [MINUTE, 25 * HOUR, 100 * HOUR]) {
    h.advance(wait);
    await h.sweep();
    visits.push(h.asked("download").length);
  }
  expect(visits).toEqual([0, 1, 0]);
});

describe("a history whose zips would not install", () => {
  test.each([
    ["files from before a rename", { repository: "terraform-provider-gadget" }, versionsUpTo(4, "2.0.")],
    ["a misnamed program", { binaryName: "widget" }, []],
  ])("%s is not listed unseen", async (_, defect, sound) => {
    const h = await createHarness();
    const widget = h.provider();
    for (const version of versionsUpTo(5)) widget.publish(version, defect);
    for (const version of sound) widget.publish(version);
    await h.sweep();
    expect(await h.listed(WIDGET)).toEqual(sound.toReversed());
  });
});

test("releases with a file that never downloads back off, and do not keep the others from being listed", async () => {
  const h = await createHarness();
  const widget = h.provider();
  for (const version of ["1.0.0", ...versionsUpTo(3, "2.0.")]) widget.publish(version);
  h.github.fault(({ kind, path }) => kind === "download" && /_2\.0\..*zip$/.test(path), { status: 404 });
  for (let count = 0; count < 7; count++) expect((await h.trySweep()).failed).toBe(1);
  expect(h.asked("download").join()).not.toContain("_2.0.");
  expect(await h.listed()).toEqual(["1.0.0"]);
  expect((await h.status()).problem).toMatch(/answered 404\. 2\.0\.2 is tried again at/);
  h.github.clearFaults();
  h.advance(16 * MINUTE);
  expect((await h.sweep()).added).toBe(3);
});
