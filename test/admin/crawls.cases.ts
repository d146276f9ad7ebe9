import { expect, test } from "vitest";
import type { Administration } from "../../registry/admin/administration.ts";
import type { Crawl } from "../../registry/crawls/ask-crawl.ts";
import type { GitHub, RepoOptions } from "../../testkit/github/index.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { bearer } from "../../testkit/servers.ts";
import { APPROVAL_ENV } from "../authors/fixtures.ts";
import { eventually } from "../support/world.ts";
import { operate, type Way } from "./harness.ts";

const NET = "acme/net/aws";

export function moduleRepo(github: GitHub, name: string, tags: string[], options?: RepoOptions) {
  const repo = github.createRepo(name, options);
  for (const tag of tags) {
    repo.commit({ "main.tf": `# ${name} ${tag}` });
    repo.tag(tag);
  }
  return repo;
}

/** Follows a crawl to its end. */
export async function finished(admin: Administration, crawl: Crawl): Promise<Crawl> {
  if (crawl.next === undefined) return crawl;
  const later = await admin.followCrawl({ id: crawl.id, after: crawl.next });
  return finished(admin, { ...later, reports: [...crawl.reports, ...later.reports] });
}

const refusalOf = (work: Promise<unknown>) => work.catch((error) => `${error.code}: ${error.message}`);
const messagesOf = ({ lines }: { lines: { msg?: string }[] }) => lines.map(({ msg }) => msg);

export function crawlCases(way: Way) {
  test("the commands add, crawl, audit, reinstate and reindex, and a server asks GitHub nothing before that", async () => {
    const { admin, github, registry, command } = await operate(way, { TOFU_REGISTRY_KEEP_ARCHIVES: "false" });
    const repo = moduleRepo(github, "acme/terraform-aws-net", ["v1.0.0", "v1.1.0"]);
    expect(github.requests).toEqual([]);

    const added = await command("add", repo.fullName, "--reason", "Ticket 7.", "--json");
    expect([added.code, messagesOf(added)]).toEqual([
      0,
      [`${NET} v1.1.0 listed`, `${NET} v1.0.0 listed`, `${NET} is watched: 2 versions listed, 0 refused.`],
    ]);

    repo.commit({ "main.tf": "# 2" });
    repo.tag("v2.0.0");
    const crawled = await command("crawl", NET, "--reason", "It is urgent.");
    expect(messagesOf(crawled)).toEqual([`${NET} v2.0.0 listed`, `${NET} is crawled: 3 versions listed, 0 refused.`]);
    repo.tag("v2.1.0");
    const swept = await command("crawl", "--reason", "All of it.");
    expect([swept.code, swept.lines.at(-1)]).toMatchObject([0, { packages: 1, added: 1, failed: 0 }]);
    expect((await command("crawl", NET, "--dry-run")).code).toBe(2);

    const logged = (await admin.auditLog()).events.filter(({ detail }) => detail?.startsWith("Reason"));
    expect(logged.map(({ action, subject, detail }) => [action, subject, detail])).toEqual([
      ["crawl-requested", "", "Reason: All of it."],
      ["crawl-requested", NET, "Reason: It is urgent."],
      ["package-added", NET, "Reason: Ticket 7."],
    ]);

    const moved = repo.tag("v1.1.0");
    const audited = await command("audit", NET);
    expect([audited.code, audited.lines.at(-1)]).toMatchObject([1, { packages: 1, drifted: 1, failed: 0 }]);
    expect((await command("reindex", NET, "1.1.0", "--reason", "It was rebuilt.")).code).toBe(0);
    expect((await admin.packageStatus({ address: NET })).versions[2]).toMatchObject({
      version: "1.1.0",
      commit: moved,
    });
    const untagged = await command("reindex", NET, "9.0.0", "--reason", "No such tag.");
    expect([untagged.code, untagged.output]).toEqual([1, expect.stringContaining("has no tag for that version")]);

    for (const version of ["1.0.0", "2.0.0"]) await admin.withdraw({ address: NET, version, reason: "Broken." });
    const reinstated = await command("reinstate", NET, "1.0.0", "--reason", "A false alarm.");
    expect([reinstated.code, messagesOf(reinstated)]).toEqual([0, [`${NET} 1.0.0 is listed again.`]]);
    await eventually(async () => expect((await registry.versions(NET)).sort()).toEqual(["1.0.0", "1.1.0", "2.1.0"]));
    repo.delete();
    const gone = await command("reinstate", NET, "2.0.0", "--reason", "A false alarm.");
    expect([gone.code, gone.output]).toEqual([1, expect.stringContaining("The withdrawal has ended, but")]);
  });

  test("a team's admin adds and crawls only its own, and cannot tell another's private repository from none", async () => {
    const { admin, as, github } = await operate(way);
    const team = await as("team", "admin", ["acme"]);
    const add = (repository: string) => refusalOf(team.add({ repository }));
    const [net, theirs] = ["acme", "corp"].map((owner) => moduleRepo(github, `${owner}/terraform-aws-net`, ["v1.0.0"]));
    moduleRepo(github, "acme/terraform-aws-vault", ["v1.0.0"], { private: true });
    moduleRepo(github, "corp/terraform-aws-vault", ["v1.0.0"], { private: true });
    moduleRepo(github, "acme/terraform-aws-sold", ["v1.0.0"]).rename("corp/terraform-aws-sold");
    moduleRepo(github, "acme/terraform-aws-taken", ["v1.0.0"], { private: true }).rename("corp/terraform-aws-taken");

    for (const repository of ["corp", "corp/terraform-aws-vault", "corp/terraform-aws-none"])
      expect(await add(repository)).toMatch(/^forbidden: .*is no admin of corp/);
    expect(github.requests).toEqual([]);
    expect(await add("acme/terraform-aws-sold")).toMatch(/^forbidden: .*is no admin of corp/);
    const missing = await add("acme/terraform-aws-none");
    expect(missing).toMatch(/^not-found/);
    expect(await add("acme/terraform-aws-taken")).toBe(String(missing).replace("none", "taken"));

    const own = await team.add({ repository: "acme/terraform-aws-vault" });
    expect(await finished(team, own.crawl)).toMatchObject({ private: true, reports: [{ listed: 1 }] });
    const owner = await finished(team, (await team.add({ repository: "acme" })).crawl);
    expect(owner.reports).toMatchObject([{ package: NET, listed: 1 }]);
    const others = await finished(admin, (await admin.add({ repository: theirs.fullName })).crawl);
    if (others.id) expect(await refusalOf(team.followCrawl({ id: others.id }))).toMatch(/^not-found/);

    for (const repo of [net, theirs]) {
      repo.commit({ "main.tf": "variable {" });
      repo.tag("v1.1.0");
    }
    moduleRepo(github, "acme/terraform-aws-new", ["v1.0.0"]);
    const crawls = await Promise.all((await team.crawl()).crawls.map((crawl) => finished(team, crawl)));
    const names = crawls.flatMap(({ reports }) => reports.map((report) => report.package));
    expect(names.sort()).toEqual([NET, "acme/new/aws", "acme/vault/aws"]);
    expect((await admin.packageStatus({ address: "corp/net/aws" })).versions).toHaveLength(1);
    expect((await team.auditLog({ subject: "acme" })).events).toContainEqual(
      expect.objectContaining({ actor: "token:team", action: "crawl-requested", subject: "acme" }),
    );
    for (const operation of [team.crawl, team.audit])
      expect(await refusalOf(operation({ address: "corp/net/aws" }))).toMatch(/^forbidden/);

    await finished(admin, (await admin.crawl({ address: "corp/net/aws" })).crawls[0]);
    theirs.delete();
    await finished(admin, (await admin.crawl({ address: "corp/net/aws" })).crawls[0]);
    const whole = await admin.crawlHealth();
    expect(whole.failing).toMatchObject([{ package: "corp/net/aws", private: false }]);
    expect(whole.refused.map((one) => one.package).sort()).toEqual([NET, "corp/net/aws"]);
    // The team's crawl was no sweep of the registry.
    expect(whole.registry).toEqual({
      hosts: [],
      problems: [expect.objectContaining({ cause: "never-run" })],
      queued: 0,
    });
    expect(await team.crawlHealth()).toEqual({
      failing: [],
      more_failing: false,
      refused: [
        { package: NET, private: false, version: "v1.1.0", reason: expect.any(String), time: expect.any(String) },
      ],
      more_refused: false,
    });
  });

  test("a crawl lists nothing that waits, was rejected or was deleted, and serves no platform unreviewed", async () => {
    const { admin, github, registry, command } = await operate(way);
    const [address, path] = ["acme/cloud", "providers/a/acme/cloud.json"];
    await registry.write({ "namespaces/a/acme.json": '{"needs_approval": true}' });
    const repo = github.createRepo("acme/terraform-provider-cloud");
    const assets = (version: string, platforms = ["linux_amd64"]) =>
      providerAssets({ repository: repo.name, version, platforms });
    const releases = ["1.0.0", "1.1.0", "1.2.0"].map((version) => repo.release(`v${version}`, assets(version)));
    expect((await command("add", repo.fullName)).lines.at(-1).msg).toBe(
      `${address} is watched: 0 versions listed, 0 refused. 3 wait for approval.`,
    );
    await admin.approve({ address, version: "1.0.0", reason: "Scanned." });
    await admin.reject({ address, version: "1.1.0", reason: "It phones home." });

    for (const [name, content] of Object.entries(assets("1.0.0", ["linux_amd64", "darwin_arm64"])))
      if (/darwin|SHA256SUMS/.test(name)) {
        if (/SHA256SUMS/.test(name)) releases[0].remove(name);
        releases[0].upload(name, content);
      }
    releases[2].delete();
    const [crawl] = (await admin.crawl({ address })).crawls;
    expect((await finished(admin, crawl)).reports).toMatchObject([
      { listed: 1, pending: 1, drift: [{ version: "1.2.0" }] },
    ]);
    expect((await admin.packageStatus({ address })).versions).toMatchObject([
      { state: "pending" },
      { state: "rejected" },
      {
        state: "listed",
        notes: expect.arrayContaining([expect.stringContaining("nobody has approved them: darwin_arm64")]),
      },
    ]);
    const platforms = async () =>
      (await registry.file(path)).versions
        .at(-1)
        .targets.map(({ os }) => os)
        .sort();
    expect(await platforms()).toEqual(["linux"]);

    await finished(admin, (await admin.reindex({ address, version: "1.0.0", reason: "For macOS." })).crawl);
    expect(await platforms()).toEqual(["darwin", "linux"]);
    expect((await admin.packageStatus({ address })).versions[2].state).toBe("pending");

    const file = await registry.file(path);
    file.versions[1].withdrawn = { reason: "It holds a secret.", by: "operator", deleted: true };
    await registry.write({ [path]: JSON.stringify(file) });
    for (const operation of [admin.reinstate, admin.reindex])
      expect(await refusalOf(operation({ address, version: "1.1.0", reason: "Back." }))).toMatch(
        /^conflict: .*was deleted/,
      );
  });
}

export function submissionCases(way: Way) {
  test("admins decide their namespaces' submissions, and one is accepted once any route lists its package", async () => {
    const { admin, as, github, registry, command, module } = await operate(way, APPROVAL_ENV);
    const names = ["approved", "rejected", "added", "synced", "uploaded", "renamed", "secret", "other"];
    const repos = [...names.map((name) => `acme/terraform-aws-${name}`), "corp/terraform-aws-net"].map((name) =>
      moduleRepo(github, name, ["v1.0.0"]),
    );
    for (const repo of repos) {
      const job = bearer(await github.actionsToken(repo, APPROVAL_ENV.TOFU_REGISTRY_PUBLIC_URL));
      const body = JSON.stringify({ repository: repo.fullName });
      expect((await registry.get("/api/v1/submissions", { ...job, method: "POST", body })).status).toBe(202);
    }

    const team = await as("team", "admin", ["acme"]);
    expect((await team.waitingSubmissions()).submissions.map(({ id }) => id)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    for (const id of [9, 99]) {
      for (const decide of [team.approveSubmission, team.rejectSubmission])
        expect(await refusalOf(decide({ id, reason: "Mine." }))).toMatch(`not-found: There is no submission ${id}.`);
    }
    await team.approveSubmission({ id: 1, reason: "We know them." });
    expect((await command("submissions", "reject", "2", "--reason", "A copy.")).lines).toMatchObject([
      { id: 2, repository: repos[1].fullName },
    ]);
    expect((await command("submissions", "approve", "9")).lines.at(-1)).toMatchObject({
      package: "corp/net/aws",
      listed: 1,
    });

    repos[5].rename("acme/terraform-aws-moved");
    repos[6].setPrivate(true);
    for (const at of [2, 5, 6]) await finished(admin, (await admin.add({ repository: repos[at].fullName })).crawl);
    await module("acme/uploaded/aws", "1.0.0", { "main.tf": "" });
    await registry.write({
      "modules/a/acme/synced/aws.json": '{"versions": []}',
      "modules/a/acme/other/aws.json": '{"repository_id": 123456789, "versions": []}',
    });
    // Nobody has looked at the submissions since.
    await eventually(async () => {
      const { events } = await admin.auditLog({ limit: 200 });
      const accepted = events.filter(({ action }) => action === "submission-approved");
      expect(accepted.map(({ actor, subject }) => `${subject} ${actor.replace(/^cli:.*/, "admin")}`).sort()).toEqual([
        "acme/added/aws registry",
        "acme/approved/aws token:team",
        "acme/moved/aws registry",
        "acme/synced/aws registry",
        "acme/uploaded/aws registry",
        "corp/net/aws admin",
      ]);
      expect(accepted.at(-1).detail).toMatch(/Reason: We know them\.$/);
    });
    expect((await command("submissions", "list")).lines.map(({ address }) => address)).toEqual([
      "acme/secret/aws",
      "acme/other/aws",
    ]);

    await finished(admin, (await admin.add({ repository: repos[1].fullName })).crawl);
    const [, overturned] = (await admin.waitingSubmissions({ decided: true })).submissions;
    expect([overturned.state, overturned.reason]).toEqual(["accepted", undefined]);
  });
}
