import { expect, test } from "vitest";
import { approveSubmission } from "../../registry/submissions/review-submission.ts";
import { ACME_KEYS, createAuthorsRegistry, release, steadySigner, WIDGET, WIDGET_KEYS } from "./harness.ts";

const author = steadySigner();

test("a provider and a module are crawled at once, with a result for each version", async () => {
  const registry = await createAuthorsRegistry();
  const provider = registry.github.createRepo("Acme/terraform-provider-widget");
  release(provider, "1.0.0", author);
  release(provider, "1.1.0", author, { binaryName: "<b>wrong" });
  provider.tag("nightly");
  const commit = registry.github.createRepo("acme/terraform-aws-network").tag("v2.0.0");
  const user = await registry.signIn("passerby");

  const { status } = await user.ok("/submissions", {
    repository: ` ${registry.github.url}/ACME/Terraform-Provider-Widget.git `,
  });
  expect(status.versions).toMatchObject([
    { version: "1.1.0", state: "refused", reason: expect.stringContaining("terraform-provider-widget") },
    { version: "1.0.0", state: "listed", trust: "countersigned" },
    { version: "nightly", state: "ignored" },
  ]);
  const posted = await user.page("/submit", { repository: "acme/terraform-aws-network" });
  expect(posted.html).toContain(commit.slice(0, 12));
  const { html } = await user.page("/submit/result?address=acme/widget");
  expect([html.includes("Listed: 1 of 2 versions"), html.includes("<b>")]).toEqual([true, false]);

  const before = await registry.written();
  await user.ok("/submissions", { repository: WIDGET });
  expect(await registry.written()).toEqual(before);
  expect(before.log.map(({ actor }) => actor.replace(/#\d+$/, ""))).toEqual(before.log.map(() => "github:passerby"));
  expect((await user.get("/submissions")).body.submissions).toMatchObject([
    { address: "acme/network/aws", state: "accepted" },
    { address: "acme/widget", state: "accepted" },
  ]);
  expect((await (await registry.signIn("other")).get("/submissions")).body.submissions).toEqual([]);
});

test("a repository that cannot be listed is refused with the remedy, and the form keeps what was typed", async () => {
  const registry = await createAuthorsRegistry();
  registry.github.createRepo("acme/widget");
  registry.github.createRepo("acme/terraform-provider-secret", { private: true });
  const user = await registry.signIn("olive");
  for (const [repository, status, told] of [
    ["acme/widget", 400, "Rename the repository"],
    ["https://other.host/acme/terraform-provider-widget", 400, "this registry crawls only"],
    ["acme/terraform-provider-secret", 404, "no public repository"],
    ["acme/terraform-provider-none", 404, "no public repository"],
    ['"><script>alert(1)</script>', 400, "Write OWNER/REPO"],
  ] as const) {
    const answer = await user.post("/submissions", { repository });
    expect([answer.status, answer.body.errors[0]]).toEqual([status, expect.stringContaining(told)]);
    const { html } = await user.page("/submit", { repository });
    expect(html).toContain(told);
    expect(html).toContain(repository.includes("acme") ? `value="${repository}"` : "&quot;&gt;&lt;script&gt;");
  }
  expect(await registry.written()).toEqual({ tree: {}, log: [], queue: [], submissions: [] });
});

test("a crawl that GitHub interrupts is queued, and the author is told", async () => {
  const registry = await createAuthorsRegistry();
  release(registry.github.createRepo(WIDGET), "1.0.0", author);
  const user = await registry.signIn("olive");
  registry.github.fault(({ path }) => path.includes("/releases"), { status: 422 });
  expect(await user.ok("/submissions", { repository: WIDGET })).toMatchObject({ unfinished: expect.any(String) });
  expect((await registry.written()).queue).toMatchObject([{ address: "acme/widget" }]);
  expect((await user.page("/submit/result?address=acme/widget")).html).toContain("could not all be checked");
});

test("a job submits its repository, registers its key and has each release crawled, with no secret", async () => {
  const registry = await createAuthorsRegistry();
  const repo = registry.github.createRepo(WIDGET);
  release(repo, "1.0.0", author);
  const job = await registry.job(repo);
  expect((await job.post("/providers/acme/widget/crawl")).status).toBe(404);
  await job.ok(WIDGET_KEYS, author.publicKeyBinary());
  await job.ok("/submissions", { repository: WIDGET });
  release(repo, "1.1.0", author);
  await job.ok("/providers/acme/widget/crawl", { tag: "v1.1.0" });
  expect(await registry.standings()).toEqual({ "1.0.0": "signed", "1.1.0": "signed" });
  expect((await registry.written()).queue).toEqual([]);

  await job.ok("/providers/acme/widget/crawl", { tag: "v1.2.0" });
  const { queue, log } = await registry.written();
  expect(queue).toMatchObject([{ address: "acme/widget", tags: ["v1.2.0"] }]);
  expect(new Set(log.map(({ actor }) => actor))).toEqual(new Set([`actions:${WIDGET}#${repo.id}`]));
});

test("a registry that is limited to named owners takes nothing of anyone else's", async () => {
  const registry = await createAuthorsRegistry({
    TOFU_REGISTRY_SUBMISSIONS: "Owners",
    TOFU_REGISTRY_SUBMISSION_OWNERS: "@Friends, more",
  });
  for (const name of [WIDGET, "friends/terraform-provider-a"]) registry.github.createRepo(name);
  registry.github.createRepo("friends/terraform-provider-moved").rename("acme/terraform-provider-moved");
  const owner = await registry.owner();
  for (const repository of [WIDGET, "friends/terraform-provider-moved"]) {
    expect((await owner.post("/submissions", { repository })).body.errors[0]).toContain("named owners only");
  }
  expect((await owner.post(`${ACME_KEYS}?confirm=true`, author.publicKey())).status).toBe(403);
  expect(registry.snapshot()).toEqual({});
  await owner.ok("/submissions", { repository: "friends/terraform-provider-a" });
});

test("by default a submission waits for `submissions approve` or `reject`", async () => {
  const registry = await createAuthorsRegistry({ TOFU_REGISTRY_SUBMISSIONS: undefined });
  const names = [WIDGET, "acme/terraform-provider-junk", "acme/terraform-provider-swap"];
  const repos = names.map((name) => registry.github.createRepo(name));
  release(repos[0], "1.0.0", author);
  const owner = await registry.owner();
  for (const repository of [...names, WIDGET])
    expect((await owner.post("/submissions", { repository })).status).toBe(202);
  expect((await owner.post(WIDGET_KEYS, author.publicKey())).body.errors[0]).toContain("once it is approved");
  expect((await (await registry.signIn("late")).page("/submit", { repository: WIDGET })).html).toContain(
    "Someone else",
  );
  expect(registry.snapshot()).toEqual({});

  const { lines } = await registry.ok("submissions", "list");
  expect(lines.map(({ repository }) => repository)).toEqual(names);
  const [widget, junk, swap] = lines.map(({ id }) => String(id));
  expect((await registry.ok("submissions", "approve", widget)).output).toContain("1 versions listed");
  await registry.ok("submissions", "reject", junk, "--reason", "It is <empty>.");
  await expect(approveSubmission(registry.service, Number(junk), "test")).rejects.toThrow("already rejected");
  repos[2].delete();
  registry.github.createRepo(names[2]);
  await expect(approveSubmission(registry.service, Number(swap), "test")).rejects.toThrow("replaced");

  expect(Object.keys(registry.snapshot()).filter((path) => path.startsWith("providers/"))).toEqual([
    registry.pathOf("acme/widget"),
  ]);
  expect((await owner.page("/submit")).html).toContain("It is &lt;empty&gt;.");
  await owner.ok(WIDGET_KEYS, author.publicKey());

  const log = (await registry.ok("log", "ACME/widget")).lines.toReversed();
  expect(log.map(({ actor, action }) => `${actor.split(":")[0]} ${action}`)).toEqual([
    "github submission-held",
    "cli package-added",
    "cli submission-approved",
    "cli version-added",
    "github key-added",
    "github version-updated",
  ]);
  expect((await registry.ok("log", "acme/widget", "--limit", "1", "--before", `${log[1].id}`)).lines).toEqual([log[0]]);
});

test("one submitter cannot fill the operator's queue", async () => {
  const registry = await createAuthorsRegistry({ TOFU_REGISTRY_SUBMISSIONS: "approval" });
  const user = await registry.signIn("eager");
  const statuses: number[] = [];
  for (let count = 0; count <= 20; count++) {
    const { fullName } = registry.github.createLightRepo(`acme/terraform-aws-m${count}`, { tags: [] });
    statuses.push((await user.post("/submissions", { repository: fullName })).status);
  }
  expect(statuses).toEqual([...Array(20).fill(202), 429]);
});
