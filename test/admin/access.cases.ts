import { expect, test } from "vitest";
import { OPERATIONS } from "../../registry/admin/administration.ts";
import { operate, type Way } from "./harness.ts";

export function accessCases(way: Way) {
  test("every change to access is logged with who and why", async () => {
    const { admin } = await operate(way);
    const reason = "Ticket 7";
    const { token } = await admin.createToken({ name: "ci", scope: "read", reason });
    await admin.rotateToken({ name: "ci", reason });
    expect(await admin.revokeToken({ name: token, reason })).toEqual({ revoked: 1 });
    await admin.setTokenLimit({ longest_lifetime: 3600, reason });
    const rule = await admin.addRule({
      source: "oidc",
      kind: "group",
      name: "ops",
      scope: "read",
      targets: ["a"],
      reason,
    });
    expect(await admin.listRules()).toEqual([rule]);
    expect(await admin.removeRule({ id: rule.id, reason })).toBeUndefined();
    await admin.blockPerson({ name: "mallory", reason });
    await admin.unblockPerson({ name: "mallory", reason });
    await admin.makePrivate({ namespace: "Acme", reason });
    expect(await admin.listPrivateNamespaces()).toEqual(["acme"]);
    await admin.makePublic({ namespace: "acme", reason });
    await admin.closeRegistry({ reason });
    expect(await admin.isClosed()).toEqual({ closed: true });
    await admin.openRegistry({ reason });

    const { events } = await admin.auditLog();
    expect(events.map(({ action }) => action).reverse()).toEqual([
      ...["token-created", "token-rotated", "token-revoked", "token-limit-set", "trust-added", "trust-removed"],
      ...["person-blocked", "person-unblocked", "namespace-made-private", "namespace-made-public"],
      ...["registry-closed", "registry-opened"],
    ]);
    for (const event of events)
      expect(event).toMatchObject({ actor: "admin", detail: expect.stringMatching(/Reason: Ticket 7$/) });
  });

  test("a publisher is refused every operation, and a team's admin those for the whole registry", async () => {
    const { as } = await operate(way);
    const [publisher, team] = [await as("ci", "publish"), await as("team", "admin", ["acme"])];
    for (const [name, { right, input }] of Object.entries(OPERATIONS)) {
      // A command checks its input before it asks. The walk of all routes sends the others.
      if (way !== "local" && !input.safeParse({}).success) continue;
      await expect(publisher[name]({}), name).rejects.toMatchObject({ code: "forbidden" });
      if (right === "registry-admin") await expect(team[name]({}), name).rejects.toMatchObject({ code: "forbidden" });
    }
    await expect(team.makePrivate({ namespace: "other" })).rejects.toMatchObject({ code: "forbidden" });
  });
}
