import { expect, test } from "vitest";
import { isSignedWith, SECRET_PATH, startReceiver } from "../../testkit/receiver.ts";
import { eventually } from "../support/world.ts";
import { operate, type Way } from "./harness.ts";

const [NET, PLAN] = ["acme/net/aws", "secret/plan/aws"];
const refusalOf = (call: Promise<unknown>) => call.then(expect.unreachable, (error) => [error.code, error.message]);

export function notifyCases(way: Way) {
  test("each receiver is told of what it asked for, signed, while a dead one waits", async () => {
    const { admin, module, registry, command } = await operate(way, { TOFU_REGISTRY_PUBLIC_URL: "https://r.test" });
    const publish = (address: string, version: string) => module(address, version, { "main.tf": `# ${version}` });
    await admin.makePrivate({ namespace: "secret" });
    for (const address of [NET, PLAN]) await publish(address, "0.9.0");
    const [all, team, dead] = await Promise.all([startReceiver(), startReceiver(), startReceiver()]);
    dead.answer = (response) => response.writeHead(503, { "retry-after": "3000" }).end();
    const { id: deadId } = await admin.addReceiver({ url: dead.url, events: ["withdrawn"] });
    const [made] = (await command("notify", "add", all.url, "--name", "deploys", "--reason", "For CD.")).lines;
    await admin.addReceiver({ url: team.url, namespaces: ["Sec*"], events: ["listed", "version.withdrawn"] });

    await publish(NET, "1.0.0");
    await admin.deprecate({ address: NET, versions: "< 1.0.0", reason: "Old." });
    await admin.withdraw({ address: NET, version: "0.9.0", reason: "Broken." });
    await admin.reinstate({ address: NET, version: "0.9.0", reason: "It was not." });
    await admin.deleteVersion({ address: NET, version: "0.9.0", reason: "It holds a password." });
    await admin.setApproval({ subject: "secret", required: true });
    for (const version of ["1.0.0", "1.1.0"]) await publish(PLAN, version);
    await admin.approve({ address: PLAN, version: "1.0.0", reason: "Scanned." });
    await admin.reject({ address: PLAN, version: "1.1.0", reason: "Unsafe." });
    await admin.withdraw({ address: PLAN, version: "0.9.0", reason: "Old." });

    await eventually(() => expect([all.requests.length, team.requests.length]).toEqual([11, 2]));
    const about = (name: string) =>
      all.told().flatMap((line) => (line.includes(name) ? line.replace(` ${name}`, "") : []));
    expect(about(NET)).toEqual([
      "version.listed 1.0.0",
      "version.deprecated < 1.0.0",
      "version.withdrawn 0.9.0",
      "version.reinstated 0.9.0",
      "version.deleted 0.9.0",
    ]);
    expect(about(PLAN)).toEqual([
      "version.pending 1.0.0",
      "version.pending 1.1.0",
      "version.listed 1.0.0",
      "version.approved 1.0.0",
      "version.rejected 1.1.0",
      "version.withdrawn 0.9.0",
    ]);
    expect(team.told()).toEqual([`version.listed ${PLAN} 1.0.0`, `version.withdrawn ${PLAN} 0.9.0`]);
    expect(team.requests[1].json).toEqual({
      type: "version.withdrawn",
      timestamp: (await admin.auditLog({ subject: PLAN })).events[0].time,
      data: {
        package: PLAN,
        namespace: "secret",
        version: "0.9.0",
        actor: "admin",
        detail: "Old.",
        private: true,
        registry: "https://r.test",
        url: `https://r.test/modules/${PLAN}`,
      },
    });
    expect(all.requests.filter((it) => it.path === SECRET_PATH && isSignedWith(made.secret, it))).toHaveLength(11);
    expect(new Set(all.requests.map(({ id }) => id)).size).toBe(11);

    await eventually(async () =>
      expect(await admin.listReceivers()).toMatchObject([
        { origin: dead.origin, failing: true, waiting: 2, last_failure: { message: "It answered 503." } },
        { name: "deploys", failing: false, waiting: 0, last_success: expect.any(String) },
        { namespaces: ["sec*"], events: ["version.listed", "version.withdrawn"] },
      ]),
    );
    const failed = await command("notify", "test", deadId);
    expect([failed.code, failed.output]).toEqual([1, expect.stringContaining("It answered 503.")]);
    dead.answer = (response) => response.end();
    expect(await admin.testReceiver({ id: deadId })).toEqual({ id: deadId, delivered: true });
    await eventually(() => expect(dead.requests).toHaveLength(5));
    expect(dead.requests.slice(3).map(({ id }) => id)).toContain(dead.requests[0].id);

    expect((await command("notify", "remove", made.id)).code).toBe(0);
    const { events } = await admin.auditLog();
    const receiver = `${made.id} (deploys) at ${all.origin}, for the whole registry`;
    expect(events.filter(({ detail }) => detail?.startsWith(made.id))).toMatchObject([
      { action: "receiver-removed", detail: receiver },
      { action: "receiver-added", detail: `${receiver}. Reason: For CD.` },
    ]);
    const shown = [JSON.stringify(events), (await command("notify", "list")).output, failed.output, registry.output()];
    expect(shown.join()).not.toMatch(/MustNeverBeShown|whsec_/);
  });

  test("a team's admin manages only its own receivers, and names no internal address", async () => {
    const { admin, as } = await operate(way);
    const { url, requests } = await startReceiver();
    const team = await as("team", "admin", ["acme"]);
    const [whole, both, own] = [
      await admin.addReceiver({ url }),
      await admin.addReceiver({ url, namespaces: ["acme", "other"] }),
      await admin.addReceiver({ url, namespaces: ["acme"] }),
    ];

    expect((await team.listReceivers()).map(({ id }) => id)).toEqual([own.id]);
    for (const id of [whole.id, both.id, "00000000"])
      for (const call of [team.removeReceiver, team.testReceiver])
        expect(await refusalOf(call({ id }))).toEqual(["not-found", expect.stringContaining(`no receiver ${id}`)]);
    for (const [request, code, told] of [
      [{ url }, "forbidden", "admin only of acme"],
      [{ url, namespaces: ["acme*"] }, "forbidden", "admin only of acme"],
      [{ url, namespaces: ["acme"] }, "forbidden", "is an internal address"],
      [{ url: url.replace("http", "https"), namespaces: ["acme"] }, "forbidden", "is an internal address"],
      [{ url: url.replace("//", "//me:MustNeverBeShown@"), namespaces: ["acme"] }, "invalid-input", "no user"],
      [{ url: SECRET_PATH, namespaces: ["acme"] }, "invalid-input", "not a URL"],
      [{ url, namespaces: ["acme/net"] }, "invalid-input", "no package"],
      [{ url, events: ["published"] }, "invalid-input", "version.listed"],
    ] as [{ url: string }, string, string][]) {
      const refusal = await refusalOf(team.addReceiver(request));
      expect(refusal).toEqual([code, expect.stringContaining(told)]);
      expect(refusal[1]).not.toContain("MustNeverBeShown");
    }
    expect((await refusalOf(admin.removeReceiver({ id: url })))[1]).not.toContain("MustNeverBeShown");
    expect((await refusalOf((await as("scanner", "approve")).listReceivers()))[0]).toBe("forbidden");

    await team.removeReceiver({ id: own.id });
    expect([(await admin.listReceivers()).length, requests]).toEqual([2, []]);
  });

  // A command on the server's machine has no maker.
  test.skipIf(way === "local")("a receiver whose maker has left is reported", async () => {
    const { admin, as } = await operate(way);
    const { id } = await (await as("lead", "admin")).addReceiver({ url: (await startReceiver()).url });
    expect(await admin.revokeToken({ name: "lead" })).toEqual({ revoked: 1, outlasting: [`receiver ${id}`] });
    expect(await admin.listReceivers()).toMatchObject([{ made_by: "token:lead", outlasts_maker: true }]);
  });
}
