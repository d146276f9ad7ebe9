import { expect, test } from "vitest";
import { bearer } from "../../testkit/servers.ts";
import { eventually } from "../support/world.ts";
import { finished, moduleRepo } from "./crawls.cases.ts";
import { operate, type Way } from "./harness.ts";

const NET = "acme/net/aws";

export function lifecycleCases(way: Way) {
  test("deprecations with a flaw are not written over", async () => {
    const { admin, registry } = await operate(way);
    const path = "modules/a/acme/net/aws.json";
    const deprecations = [{ versions: "1.x", reason: "By hand." }, { reason: "Sound." }];
    await registry.write({ [path]: JSON.stringify({ deprecations, versions: [{ version: "2.0.0" }] }) });
    for (const change of [admin.deprecate, admin.undeprecate])
      await expect(change({ address: NET, reason: "New." })).rejects.toThrow(
        `${path}: deprecations[0].versions: must be`,
      );
    expect(await registry.file(path)).toMatchObject({ deprecations });
  });

  test("a deprecation covers later releases in its range, and ends whole or for one version", async () => {
    const { admin, module, registry, command } = await operate(way);
    const publish = (version: string) => module(NET, version, { "main.tf": `# ${version}` });
    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) await publish(version);
    const deprecated = async () =>
      (await admin.packageStatus({ address: NET })).versions.flatMap(({ version, deprecated }) =>
        deprecated ? `${version} ${deprecated}` : [],
      );

    expect(await admin.deprecate({ address: NET, versions: "1.x", reason: "Use 2." })).toEqual({
      package: NET,
      range: "~> 1.0",
      versions: ["1.1.0", "1.0.0"],
    });
    await publish("1.2.0");
    expect(await deprecated()).toEqual(["1.2.0 Use 2.", "1.1.0 Use 2.", "1.0.0 Use 2."]);
    expect(await registry.json(`/v1/modules/${NET}/versions`)).toMatchObject({
      warnings: ["Versions ~> 1.0 are deprecated. Use 2."],
    });
    expect(await registry.versions(NET)).toHaveLength(4);

    await admin.undeprecate({ address: NET, versions: "v1.1" });
    expect(await deprecated()).toEqual(["1.2.0 Use 2.", "1.0.0 Use 2."]);
    await expect(admin.undeprecate({ address: NET, versions: "< 9" })).rejects.toThrow(
      "It has these: ~> 1.0, != 1.1.0.",
    );
    await expect(admin.deprecate({ address: NET, versions: "3.x", reason: "No." })).rejects.toMatchObject({
      code: "not-found",
    });
    await expect(admin.deprecate({ address: NET, versions: "old", reason: "No." })).rejects.toMatchObject({
      code: "invalid-input",
    });

    expect((await command("deprecate", NET, "--reason", "Use <b>vpc</b>.")).code).toBe(0);
    await eventually(async () =>
      expect((await registry.json("/api/v1/search?q=net")).results).toMatchObject([{ deprecated: "Use <b>vpc</b>." }]),
    );
    for (const page of [`/modules/${NET}`, `/modules/${NET}/versions`, "/search?q=net"])
      expect(await (await registry.get(page)).text(), page).toContain("Use &lt;b&gt;vpc&lt;/b&gt;.");
    expect((await command("undeprecate", NET, "--reason", "Back.")).lines).toMatchObject([{ deprecations: [] }]);
    expect(await registry.file("modules/a/acme/net/aws.json")).not.toHaveProperty("deprecations");
    expect((await admin.auditLog({ subject: NET, limit: 3 })).events).toMatchObject([
      { action: "undeprecated", detail: "Back." },
      { action: "deprecated", detail: "Use <b>vpc</b>." },
      { action: "undeprecated", version: "1.1.0", actor: "admin" },
    ]);
  });

  test.each(["public", "private"])(
    "a new version of a %s namespace waits for approval, and only reviewers fetch it",
    async (kind) => {
      const { admin, as, module, registry } = await operate(way);
      if (kind === "private") await admin.makePrivate({ namespace: "acme" });
      const publish = (version: string) => module(NET, version, { "main.tf": `# ${version}` });
      await publish("1.0.0");
      await admin.setApproval({ subject: "acme", required: true, reason: "Audit." });
      expect(await admin.listApprovalSettings()).toMatchObject({ namespaces: ["acme"] });
      for (const version of ["1.1.0", "1.2.0"])
        expect(await publish(version)).toMatchObject({ status: 201, pending: true });
      expect(await publish("1.1.0")).toMatchObject({ status: 200, pending: true });

      const tokens = {};
      for (const scope of ["read", "publish", "approve", "admin"])
        tokens[scope] = bearer(await registry.token(`a-${scope}`, scope, ["acme"]));
      const fetches = async (version: string, init: RequestInit) =>
        (await registry.get(`/v1/modules/${NET}/${version}/download`, init)).status;
      // The reviewer comes first, so that a shared cache would hold their answer.
      expect(await registry.versions(NET, tokens.approve)).toEqual(["1.2.0", "1.1.0", "1.0.0"]);
      for (const scope of ["admin", "publish", "read"])
        expect(await registry.versions(NET, tokens[scope])).toEqual(["1.0.0"]);
      const statuses = [];
      for (const init of [tokens.approve, tokens.admin, tokens.publish, {}])
        statuses.push(await fetches("1.1.0", init));
      expect(statuses).toEqual([200, 200, 404, 404]);

      const [scanner, other] = [await as("scanner", "approve", ["acme"]), await as("other", "approve", ["other"])];
      expect((await scanner.listPending()).pending.map(({ version }) => version).sort()).toEqual(["1.1.0", "1.2.0"]);
      expect(await other.listPending()).toEqual({ pending: [], more: false });
      const decision = { address: NET, version: "1.1.0", reason: "Clean." };
      await expect(other.approve(decision)).rejects.toMatchObject({ code: "forbidden" });
      await expect(scanner.withdraw(decision)).rejects.toMatchObject({ code: "forbidden" });
      await expect(scanner.setApproval({ subject: "acme", required: false })).rejects.toMatchObject({
        code: "forbidden",
      });
      await scanner.approve(decision);
      await scanner.approve(decision);
      await scanner.reject({ ...decision, version: "1.2.0", reason: "Opens port 22." });
      await expect(scanner.reject(decision)).rejects.toThrow(
        /^acme\/net\/aws .*`withdraw` takes a listed version back/,
      );
      await expect(scanner.usage({ address: NET })).rejects.toThrow("is no admin of any namespace");

      await eventually(async () => expect(await registry.versions(NET, tokens.approve)).toEqual(["1.1.0", "1.0.0"]));
      expect(await registry.versions(NET, tokens.read)).toEqual(["1.1.0", "1.0.0"]);
      expect(await fetches("1.2.0", tokens.approve)).toBe(404);
      expect(await publish("1.2.0")).toMatchObject({
        status: 409,
        errors: [expect.stringContaining("Opens port 22.")],
      });
      expect(
        (await admin.auditLog({ subject: "acme", limit: 5 })).events.map(({ action, actor }) => `${actor} ${action}`),
      ).toEqual([
        "token:scanner version-rejected",
        "token:scanner version-approved",
        "admin version-held",
        "admin version-held",
        "admin approval-required",
      ]);
      await admin.setApproval({ subject: "acme", required: false });
      expect(await publish("1.3.0")).not.toHaveProperty("pending");
    },
  );

  test("a new registry answers its first question, though that opens the private partition", async () => {
    const { admin } = await operate(way);
    expect(await admin.listPending()).toEqual({ pending: [], more: false });
  });

  test("a version without approval is not listed by coming in again, though approval is waived", async () => {
    const { admin, github, module, registry } = await operate(way);
    const [crawled, path] = ["acme/dns/aws", "modules/a/acme/net/aws.json"];
    await admin.setApproval({ subject: "acme", required: true });
    const repo = moduleRepo(github, "acme/terraform-aws-dns", ["v1.0.0", "v1.1.0", "v1.2.0"]);
    await finished(admin, (await admin.add({ repository: repo.fullName })).crawl);
    await module(NET, "1.1.0", { "main.tf": "" });
    for (const address of [crawled, NET]) await admin.reject({ address, version: "1.1.0", reason: "Opens port 22." });
    await admin.approve({ address: crawled, version: "1.0.0", reason: "Clean." });
    await admin.setApproval({ subject: "acme", required: false });

    for (const version of ["1.0.0", "1.1.0", "1.2.0"])
      await finished(admin, (await admin.reindex({ address: crawled, version, reason: "Again." })).crawl);
    const { versions } = await admin.packageStatus({ address: crawled });
    expect(versions.map(({ state }) => state)).toEqual(["pending", "pending", "listed"]);

    await registry.write({ [path]: '{"published": true, "versions": []}' });
    expect(await module(NET, "1.1.0", { "main.tf": "" })).toMatchObject({ status: 201, pending: true });
  });
}
