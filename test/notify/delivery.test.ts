// @module-tag quick

import { range } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY, HOUR, isoTime, MINUTE, SECOND } from "../../registry/domain/time.ts";
import { collect, MOST_WAITING } from "../../registry/notify/collect.ts";
import { deliver } from "../../registry/notify/deliver.ts";
import { signatureHeaders } from "../../registry/notify/signature.ts";
import { slackMessage } from "../../registry/notify/slack.ts";
import type { Outbound } from "../../registry/ports/outbound.ts";
import { startReceiver } from "../../testkit/receiver.ts";
import { registryInProcess } from "../support/registry.ts";
import { notifying } from "./support.ts";

const NET = "acme/net/aws";

async function setUp(outbound?: Outbound) {
  const { app, ports, clock, logged } = await registryInProcess({ flags: { publicUrl: "https://r.test" } });
  const log = (action: string, versions: string[], subject = NET) =>
    ports.auditLog.append(
      versions.map((version) => ({ time: isoTime(clock.now()), actor: "crawler", action, subject, version })),
    );
  const notifier = notifying(app, outbound && { outbound });
  return {
    ...notifier,
    app,
    clock,
    logged,
    log,
    receiver: await startReceiver(),
    health: async () => (await notifier.admin.listReceivers())[0],
    async pass(time: number) {
      clock.ahead += time;
      await notifier.flush();
    },
  };
}

test("the signature is that of Standard Webhooks' own example", async () => {
  const [secret, id] = ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"];
  expect(await signatureHeaders(secret, id, 1614265330_999, '{"test": 2432232314}')).toEqual({
    "webhook-id": id,
    "webhook-timestamp": "1614265330",
    "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  });
});

test("a new receiver gets no history, also when another has yet to be told", async () => {
  const { admin, log, flush, receiver } = await setUp();
  await log(
    "version-added",
    range(450).map((n) => `0.0.${n}`),
  );
  await admin.addReceiver({ url: receiver.url });
  await log("version-added", ["1.0.0"]);
  const later = await startReceiver();
  await admin.addReceiver({ url: later.url });
  await log("version-added", ["2.0.0"]);
  await flush();
  expect(receiver.told()).toEqual([`version.listed ${NET} 1.0.0`, `version.listed ${NET} 2.0.0`]);
  expect(later.told()).toEqual([`version.listed ${NET} 2.0.0`]);
});

test("an outage is waited out with growing pauses, in order, and for three days", async () => {
  const { admin, log, pass, clock, receiver, health, logged } = await setUp();
  await admin.addReceiver({ url: receiver.url });
  receiver.answer = (response) => response.destroy();
  await log("version-added", ["1.0.0", "1.1.0"]);
  await pass(0);
  const pauses: number[] = [];
  for (const _ of range(7)) {
    const { next_attempt = "", last_failure } = await health();
    pauses.push((Date.parse(next_attempt) - Date.parse(last_failure?.time ?? "")) / SECOND);
    await pass(Date.parse(next_attempt) - clock.now() + SECOND);
  }
  expect(
    [5, 20, 80, 320, 1280, 3600, 3600].map((most, at) => pauses[at] <= most && pauses[at] >= 0.9 * most),
  ).not.toContain(false);
  expect(new Set(receiver.requests.map(({ id, body }) => id + body)).size).toBe(1);
  expect(logged.filter((line) => line.includes("was not notified"))).toHaveLength(1);

  await pass(2 * DAY);
  await log("version-added", ["2.0.0", "2.1.0"]);
  await pass(0);
  receiver.answer = (response) => response.end();
  receiver.requests.length = 0;
  await pass(DAY);
  expect(receiver.told()).toEqual([`version.listed ${NET} 2.0.0`, `version.listed ${NET} 2.1.0`]);
  expect(await health()).toMatchObject({ failing: false, waiting: 0, dropped: 2 });
  expect(JSON.stringify([logged, await health()])).not.toContain("MustNeverBeShown");
});

test("one notification that is turned down holds up no other, and a redirect is not followed", async () => {
  const { admin, log, pass, receiver, health } = await setUp();
  await admin.addReceiver({ url: receiver.url });
  receiver.answer = (response, { json }) => response.writeHead(json.data.version === "1.0.0" ? 500 : 204).end();
  await log("version-added", ["1.0.0", "1.1.0"]);
  await pass(0);
  expect([receiver.requests.length, (await health()).waiting]).toEqual([2, 1]);

  const elsewhere = await startReceiver();
  receiver.answer = (response) => response.writeHead(307, { location: elsewhere.url }).end();
  await pass(MINUTE);
  expect(receiver.requests[2].id).toBe(receiver.requests[0].id);
  expect([elsewhere.requests, (await health()).last_failure?.message]).toEqual([
    [],
    expect.stringContaining("No redirect"),
  ]);
});

test("what waits is bounded, and the oldest goes first", async () => {
  const { admin, log, store, notify, receiver, health } = await setUp();
  const { id } = await admin.addReceiver({ url: receiver.url });
  await log(
    "version-added",
    range(MOST_WAITING + 250).map((n) => `1.0.${n}`),
  );
  await store();
  expect(await health()).toMatchObject({ waiting: MOST_WAITING, dropped: 250 });
  expect((await notify.queue.due(id, Date.now(), 1))[0].content).toContain('"1.0.250"');
  await admin.removeReceiver({ id });
  expect(await notify.queue.due(id, Date.now(), 1)).toEqual([]);
});

test("of several who store and send at once, one does", async () => {
  const { admin, log, store, notify, receiver } = await setUp();
  const { id } = await admin.addReceiver({ url: receiver.url });
  await log("version-added", ["1.0.0", "1.1.0"]);
  // This one has read the log, and stores only after the others have sent.
  const { queue } = notify;
  const sendAll = () => Promise.all(range(3).map(() => store().then(() => deliver(notify, id))));
  await collect(
    { ...notify, queue: { ...queue, add: (...args) => sendAll().then(() => queue.add(...args)) } },
    "public",
  );
  await sendAll();
  expect(receiver.told()).toEqual([`version.listed ${NET} 1.0.0`, `version.listed ${NET} 1.1.0`]);
});

test("a team's receiver is reached only at public addresses, and told only of the team's own packages", async () => {
  const sent: unknown[] = [];
  const { app, adminOf, log, flush } = await setUp(async (_, { body = "", publicOnly }) => {
    sent.push([JSON.parse(body).data.package, publicOnly]);
    return new Response();
  });
  const team = adminOf("acme*", "engine");
  const add = (url: string) => team.addReceiver({ url, namespaces: ["acme*", "engine"] });
  await expect(add("http://hooks.example.test/a")).rejects.toThrow("must start with https://");
  await add("https://hooks.example.test/a");
  await app.adapters.mirrorStores.upstream("acme-mirror").tree.write("aliases.json", Buffer.from("{}"), undefined);
  const others = [
    "other/net/aws",
    "acme.test/acme/cloud",
    "acme.test/acme/net/aws",
    "acme-mirror/acme/cloud",
    "engine",
  ];
  for (const subject of [...others, NET, "acme-eu/cloud"]) await log("version-added", ["1.0.0"], subject);
  await log("crawl-failing", [""], "(sweeps)");
  await flush();
  expect(sent).toEqual([
    [NET, true],
    ["acme-eu/cloud", true],
  ]);

  for (const _ of range(19)) await add("https://hooks.example.test/a");
  await expect(add("https://hooks.example.test/a")).rejects.toThrow("20 receivers already");
});

test("a team's receiver whose name has come to resolve to an internal address is not connected to", async () => {
  const { admin, notify, receiver } = await setUp();
  const { id } = await admin.addReceiver({ url: receiver.url.replace("127.0.0.1", "localhost") });
  const [stored] = await notify.store.receivers();
  await notify.store.addReceiver({ ...stored, id: "00000000", isPublicOnly: true });
  expect((await admin.testReceiver({ id: "00000000" })).failure).toContain("resolves to an internal address");
  expect(receiver.requests).toEqual([]);
  expect((await admin.testReceiver({ id })).delivered).toBe(true);
});

const linesOf = ({ blocks }): string[] =>
  blocks.map(({ elements }) => elements[0].elements.map(({ text }) => text).join(""));

test("a first crawl takes a few Slack messages, and hides no withdrawal", async () => {
  const { admin, log, pass, receiver, health } = await setUp();
  await admin.addReceiver({ url: receiver.url, format: "slack" });
  // 500 versions of 100 packages, over ten minutes.
  for (const n of range(100)) {
    await log(
      "version-added",
      range(5).map((minor) => `1.${minor}.0`),
      `acme/p${n}`,
    );
    if (n === 90) await log("version-withdrawn", ["1.0.0"]);
    await pass(6 * SECOND);
  }
  await pass(5 * MINUTE);
  const messages = receiver.requests.map(({ json }) => json);
  expect([messages.length <= 9, (await health()).waiting]).toEqual([true, 0]);
  expect(linesOf(messages[0])).toEqual(["Listed: acme/p0 1.0.0, 1.1.0, 1.2.0, 1.3.0, 1.4.0, by crawler"]);
  expect(messages[0].blocks[0].elements[0].elements[1]).toMatchObject({ url: "https://r.test/providers/acme/p0" });
  const lines = messages.flatMap(linesOf);
  expect(lines).toContain(`Withdrawn: ${NET} 1.0.0, by crawler`);
  const summed = lines.map((line) =>
    Number(/^Also: Listed \((\d+)\)/.exec(line)?.[1] ?? (line.startsWith("Listed") ? 5 : 0)),
  );
  expect(summed.reduce((sum, count) => sum + count)).toBe(500);

  await pass(HOUR);
  receiver.answer = (response) => response.writeHead(404).end("no_service");
  await log("version-added", ["2.0.0"]);
  await pass(0);
  expect((await health()).last_failure?.message).toBe("It answered 404 (no_service).");
});

test("in Slack, users' text mentions nobody, links nowhere, and stays one line", () => {
  const pieces = [
    "<!channel>",
    "<@U1>",
    "@here",
    "#ops",
    "<https://e.test|x>",
    "www.e.test",
    "\n",
    "*",
    "&",
    "\ud800",
    "x".repeat(900),
  ];
  const words = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join(""));
  const data = fc.record({
    package: fc.constantFrom(NET, ...range(30).map((n) => `e.test/acme/p${n}`)),
    version: words,
    actor: words,
    detail: words,
    private: fc.boolean(),
  });
  const payload = fc.record({
    type: fc.constantFrom("version.refused", "version.deprecated"),
    timestamp: fc.constant(""),
    data,
  });
  const property = fc.property(fc.array(payload, { minLength: 1, maxLength: 60, size: "max" }), (payloads) => {
    const message = slackMessage(payloads) as { text: string; blocks };
    const lines = [message.text, ...linesOf(message)];
    expect(lines.join(" ")).not.toMatch(/<[!@#h]|[@#]\w|:\/\/|\w\.[a-z]|\n|\p{Cs}/u);
    expect(message.text).not.toMatch(/[<>&]/);
    expect(JSON.stringify(message.blocks)).not.toMatch(/"type":"(link|mrkdwn)"|"text":""/);
    expect([message.blocks.length <= 50, lines.every((line) => line.length <= 3000)]).toEqual([true, true]);
  });
  fc.assert(property, { seed: 16, numRuns: 60 });
});
