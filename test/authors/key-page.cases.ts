import { expect, test } from "vitest";
import { HOUR } from "../../registry/domain/time.ts";
import type { Fault, FaultMatcher } from "../../testkit/github/index.ts";
import { giveGroups } from "../../testkit/identity-providers.ts";
import { textOf } from "../site/harness.ts";
import { ACME_KEYS, createAuthorsRegistry, release, steadySigner, step, WIDGET } from "./harness.ts";

const [author, other] = [steadySigner(), steadySigner()];
const KEYS = "/submit/keys";

/** Only 1.0.0 is the author's. */
async function acme() {
  const registry = await createAuthorsRegistry();
  giveGroups(registry.github, { olive: ["idle", "acme"] });
  const repo = registry.github.createRepo(WIDGET);
  release(repo, "1.0.0", author);
  release(repo, "2.0.0", other);
  const owner = await registry.owner();
  await owner.ok("/submissions", { repository: WIDGET });
  return { ...registry, repo, owner };
}

/** The hidden fields of the form with this button. */
function fieldsOf(html: string, button: string) {
  const form = html.split("<form").find((part) => part.includes(`>${button}</button>`)) ?? "";
  return Object.fromEntries(
    [...form.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map((match) => match.slice(1)),
  );
}

test("while GitHub fails, the right key is neither judged nor stored, and the form can be sent again", async () => {
  const registry = await acme();
  const { owner, github } = registry;
  const before = await registry.written();
  const outages: [FaultMatcher, Fault][] = [
    [({ path }) => path.endsWith("/users/acme"), { status: 403 }],
    [({ path }) => path.endsWith("/users/acme"), { html: "Unicorn!" }],
    [({ path }) => path.includes("/memberships/"), { status: 503 }],
    [
      ({ path }) => path.includes("/memberships/"),
      { status: 403, message: "You have exceeded a secondary rate limit." },
    ],
    [({ path }) => path.endsWith("/releases"), { status: 403 }],
    [({ kind }) => kind === "download", { html: "Unicorn!" }],
    [({ path }) => path.endsWith("1.0.0_SHA256SUMS"), { status: 403 }],
  ];
  let html = "";
  for (const [matches, fault] of outages) {
    github.fault(matches, fault);
    const answer = await owner.post(ACME_KEYS, author.publicKey());
    expect([answer.status, answer.body.code]).toEqual([502, "upstream-unavailable"]);
    ({ html } = await owner.page(KEYS, { namespace: "acme", key: author.publicKey() }));
    for (const told of [JSON.stringify(answer.body), html]) {
      expect(told).toContain("The key could not be checked");
      expect(told).not.toMatch(/verifies no release|future releases|Only the user/);
    }
    expect(html).toMatch(/<textarea[^>]*>-----BEGIN PGP PUBLIC/);
    github.clearFaults();
  }
  expect(await registry.written()).toEqual(before);
  expect((await owner.page(KEYS, fieldsOf(html, "Try again"))).html).toContain("The key is registered.");
});

test("an operator's key is stored during an outage, and the report claims nothing that was not checked", async () => {
  const registry = await acme();
  registry.github.fault(({ path }) => path.endsWith("/releases"), { status: 403 });
  const { lines } = await registry.addKey(other.publicKey(), "acme");
  const told = Object.fromEntries(lines.map(({ step, msg }) => [step, msg]));
  expect(told.releases).toContain("could not be checked");
  expect(told["next release"]).toContain("acme/widget could not be checked");
  expect(JSON.stringify(told)).not.toMatch(/verifies no|would block/);

  // What did answer is enough to prove a key.
  registry.github.clearFaults();
  registry.github.fault(({ path }) => path.includes("2.0.0_SHA256SUMS"), { status: 403 });
  expect(step(await registry.owner.ok(ACME_KEYS, author.publicKey()), "releases").detail).toContain(
    "verifies acme/widget 1.0.0",
  );
});

test("a repository that could not be checked stays in the form, also after a reload", async () => {
  const registry = await createAuthorsRegistry();
  const user = await registry.signIn("olive");
  registry.github.fault(({ kind }) => kind === "rest", { status: 403 });
  const { url, html } = await user.page("/submit", { repository: WIDGET });
  expect(html).toMatch(new RegExp(`The repository could not be checked.*value="${WIDGET}".*>Try again</button>`, "s"));
  expect((await user.page(url)).html).toBe(html);
});

test("the key page opens on the caller's namespace, and offers each caller what they may do", async () => {
  const registry = await acme();
  const { owner, github } = registry;
  await owner.ok(ACME_KEYS, author.publicKey());
  github.addMember("acme", "member");
  github.addCollaborator(registry.repo, "maintainer", "maintain");
  const offers = ({ html }: { html: string }) => [
    ...[...html.matchAll(/<option[^>]*>([^<]*)/g)].map((match) => match[1]),
    ...(html.includes("Retire or revoke") ? ["decide"] : []),
  ];

  const own = await owner.page(KEYS);
  expect([own.url, offers(own)]).toEqual([
    `${KEYS}?namespace=acme`,
    ["All providers of acme", "Only acme/widget", "decide"],
  ]);
  for (const name of ["olive", "idle"]) expect(own.html).toContain(`href="${KEYS}?namespace=${name}"`);
  const asMember = await (await registry.signIn("member")).page(own.url);
  expect([asMember.html.includes(author.keyId), offers(asMember)]).toEqual([true, []]);
  expect(asMember.html).toContain("only its owners manage keys");

  const maintainer = await registry.signIn("maintainer");
  const forAll = await maintainer.page(own.url);
  expect([offers(forAll), forAll.html.includes("provider=widget")]).toEqual([["Only acme/widget"], true]);
  const { html } = await maintainer.page(`${own.url}&provider=widget`);
  const retired = await maintainer.page(`${KEYS}/decision`, {
    ...fieldsOf(html, "Apply"),
    status: "retired",
    reason: "Old.",
  });
  expect(retired.html).toContain("signs nothing new for acme/widget");

  github.fault(({ path }) => path.includes("/memberships/"), { status: 503 });
  const unsure = await owner.page(own.url);
  expect([unsure.status, offers(unsure)]).toEqual([200, ["All providers of acme"]]);
  expect(textOf(unsure.html)).toMatch(new RegExp(`${author.keyId}.*could not be checked.*Try again`));
});

test("a reload shows a form's result again and sends nothing, and only its author can open it", async () => {
  const registry = await acme();
  const { owner } = registry;
  const send = (key: string) => owner.page(KEYS, { namespace: "acme", provider: "widget", key });
  const [refused, registered] = [await send("no key"), await send(author.publicKey())];
  expect([refused.status, registered.url]).toEqual([
    422,
    expect.stringContaining("namespace=acme&provider=widget&result="),
  ]);
  const written = await registry.written();
  expect((await owner.page(refused.url)).html).toContain("The key was refused");
  expect((await owner.page(registered.url)).html).toContain("The key is registered.");
  expect(await registry.written()).toEqual(written);

  expect((await (await registry.signIn("stranger")).page(registered.url)).html).toContain("no longer kept");
  for (let count = 0; count < 9; count++) {
    registry.advance(1);
    await send("");
  }
  expect((await owner.page(refused.url)).html).toContain("no longer kept");
  expect((await owner.page(registered.url)).html).toContain("The key is registered.");
  registry.advance(8 * HOUR);
  expect((await (await registry.signIn("olive")).page(registered.url)).html).toContain("no longer kept");
});
