import { expect, test } from "vitest";
import type { Administration, InputOf } from "../../registry/admin/administration.ts";
import { eventually } from "../support/world.ts";
import { finished, moduleRepo } from "./crawls.cases.ts";
import { operate, type Way } from "./harness.ts";

const NET = "acme/net/aws";

export async function listed(admin: Administration, filter: InputOf<"listPackages"> = {}) {
  const { packages, cursor } = await admin.listPackages(filter);
  return cursor ? [...packages, ...(await listed(admin, { ...filter, cursor }))] : packages;
}

export function packageCases(way: Way) {
  test("a team's admin withdraws its own version, and learns nothing of another's", async () => {
    const { admin, as, module, registry } = await operate(way);
    await admin.makePrivate({ namespace: "secret" });
    for (const address of [NET, "secret/plan/aws"])
      for (const version of ["1.0.0", "1.1.0"]) await module(address, version, { "main.tf": `# ${version}` });
    const team = await as("team", "admin", ["acme"]);

    expect(await team.withdraw({ address: "Acme/Net/aws", version: "v1.1", reason: "Broken." })).toEqual({
      package: NET,
      version: "1.1.0",
    });
    await eventually(async () => expect(await registry.versions(NET)).toEqual(["1.0.0"]));
    expect((await team.packageStatus({ address: NET })).versions[0]).toMatchObject({
      state: "withdrawn",
      reason: "Broken.",
    });
    expect((await team.auditLog({ subject: NET })).events[0]).toMatchObject({
      actor: "token:team",
      action: "version-withdrawn",
      detail: "Broken.",
    });

    const refusalFor = (address: string) =>
      team.withdraw({ address, version: "1.0.0", reason: "Mine." }).catch((error) => [error.code, error.message]);
    expect(await refusalFor("secret/plan/aws")).toEqual([
      "forbidden",
      expect.stringContaining("is no admin of secret"),
    ]);
    expect(await refusalFor("secret/none/aws")).toEqual(await refusalFor("secret/plan/aws"));
    expect(await refusalFor("acme/none/aws")).toEqual([
      "not-found",
      expect.stringContaining("has no module acme/none/aws"),
    ]);
    expect(await refusalFor("acme")).toEqual(["invalid-input", expect.stringMatching(/^"acme" is not an address/)]);
  });

  test("failing and invalid packages are on the first page, however many sound ones come before", async () => {
    const { admin, github, module, registry } = await operate(way);
    const repo = moduleRepo(github, "zeta/terraform-aws-gone", ["v1.0.0"]);
    await finished(admin, (await admin.add({ repository: repo.fullName })).crawl);
    repo.delete();
    for (const crawl of (await admin.crawl({ address: "zeta/gone/aws" })).crawls) await finished(admin, crawl);
    await module(NET, "1.0.0", { "main.tf": "" });
    const many = Array.from({ length: 120 }, (_, at) => [`modules/m/many/n${at}/aws.json`, '{"versions": []}']);
    await registry.write({
      ...Object.fromEntries(many),
      "providers/z/zeta/bad.json": '{"versions": [{"version": 1.5}, {}]}',
    });
    await eventually(async () => expect(await listed(admin)).toHaveLength(123));

    const first = async (filter: InputOf<"listPackages">) => {
      const { packages, cursor } = await admin.listPackages(filter);
      return [...packages.map(({ address }) => address), cursor];
    };
    expect(await first({ state: "failing" })).toEqual(["zeta/gone/aws", undefined]);
    expect(await first({ state: "invalid" })).toEqual(["zeta/bad", undefined]);
    expect(await first({ state: "invalid", kind: "module" })).toEqual([undefined]);
    expect(await first({ state: "denied" })).toEqual([undefined]);
    expect(await admin.packageStatus({ address: NET })).toMatchObject({ uploaded: true });
    expect((await admin.packageStatus({ address: "many/n1/aws" })).uploaded).toBeUndefined();
  });

  test("packages are listed by kind, namespace and state, and only to their admins", async () => {
    const { admin, as, module, registry, command } = await operate(way);
    await admin.makePrivate({ namespace: "secret" });
    for (const address of [NET, "secret/plan/aws"]) await module(address, "1.0.0", { "main.tf": "" });
    await admin.withdraw({ address: NET, version: "1.0.0", reason: "Broken." });
    const many = Array.from({ length: 230 }, (_, at) => [
      `modules/m/many/n${at}/aws.json`,
      '{"versions": [{"version": "v1.2.3"}]}',
    ]);
    await registry.write({ ...Object.fromEntries(many), "providers/a/acme/cloud.json": '{"versions": []}' });

    const addresses = async (who: Administration, filter?: object) =>
      (await listed(who, filter)).map(({ address }) => address);
    await eventually(async () => expect(new Set(await addresses(admin)).size).toBe(233));
    expect(await listed(admin, { namespace: "secret" })).toEqual([
      {
        address: "secret/plan/aws",
        kind: "module",
        origin: "uploaded",
        private: true,
        latest: "1.0.0",
        versions: 1,
        states: ["listed"],
      },
    ]);
    expect(await addresses(admin, { kind: "provider" })).toEqual(["acme/cloud"]);
    expect(await addresses(admin, { state: "withdrawn" })).toEqual([NET]);
    expect(await addresses(admin, { state: "empty" })).toEqual([NET, "acme/cloud"]);
    for (const target of ["acme", "ac*"]) {
      const team = await as(`team${target.length}`, "admin", [target]);
      expect(await team.listPackages()).toEqual({ packages: await listed(admin, { namespace: "acme" }) });
      expect(await team.listPackages({ namespace: "secret" })).toEqual({ packages: [] });
      if (way !== "workerd") continue;
      // Reading everyone's paths would use up a request's queries in a large registry.
      await registry.worker.drained();
      await registry.worker.control({ reset: true });
      await team.listPackages();
      expect((await registry.worker.control()).most.rowsRead, target).toBeLessThan(many.length);
    }
    expect((await command("list", "--namespace", "many", "--status", "listed", "--json")).lines).toHaveLength(230);
  });
}
