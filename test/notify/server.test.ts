import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MINUTE } from "../../registry/domain/time.ts";
import { clockShiftEnv } from "../../testkit/clock.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { startReceiver } from "../../testkit/receiver.ts";
import { operate } from "../admin/harness.ts";
import { startRegistry, uploader } from "../publish/support.ts";
import { eventually } from "../support/world.ts";

const NET = "acme/net/aws";
const FILES = { "main.tf": "" };
const listed = (...versions: string[]) => versions.map((version) => `version.listed ${NET} ${version}`);

test("a receiver that hangs holds up nobody, and gets the same notification after a stop and a kill", async () => {
  const { world, server, module } = await startRegistry();
  const [slow, quick] = [await startReceiver(), await startReceiver()];
  slow.answer = () => undefined;
  for (const { url } of [slow, quick])
    expect((await world.run(["notify", "add", "-"], { input: `${url}\n` })).code).toBe(0);
  await module(NET, "1.0.0", FILES);
  await eventually(() => expect(slow.requests).toHaveLength(1));
  await module(NET, "1.1.0", FILES);
  await eventually(() => expect(quick.told()).toEqual(listed("1.0.0", "1.1.0")));
  expect((await server.stop()).code).toBe(0);
  // Had anything waited for its answer, the request would have timed out.
  expect((await world.ok("notify", "list")).lines[0]).toMatchObject({ waiting: 2, failing: false });

  const second = await world.serve();
  await eventually(() => expect(slow.requests).toHaveLength(2));
  await second.kill();
  await world.ok("withdraw", NET, "1.0.0", "--reason", "While no server runs.");
  slow.answer = (response) => response.end();
  // Two servers share the state from here on. The one that was killed holds its receiver for a minute.
  await Promise.all([1, 2].map(() => world.serve([], { env: clockShiftEnv(MINUTE) })));
  await eventually(async () => {
    expect([slow.requests.length, quick.requests.length]).toEqual([5, 3]);
    expect((await world.ok("notify", "list")).lines).toMatchObject([{ waiting: 0 }, { waiting: 0 }]);
  });
  expect(slow.told()).toEqual([...listed("1.0.0", "1.0.0", "1.0.0", "1.1.0"), `version.withdrawn ${NET} 1.0.0`]);
  expect(new Set(slow.requests.slice(0, 3).map(({ id }) => id)).size).toBe(1);
});

test("a move, a lost private state and a restore lose no notification, and invent none", async () => {
  const { world, server, module } = await startRegistry();
  const [kept, removed] = [await startReceiver(), await startReceiver()];
  await world.ok("notify", "add", kept.url);
  const [{ id }] = (await world.ok("notify", "add", removed.url, "--event", "withdrawn")).lines;
  await module(NET, "1.0.0", FILES);
  await world.ok("private", "add", "acme", "--move");
  for (const version of ["1.1.0", "1.2.0"]) await module(NET, version, FILES);
  const settled = (count: number) =>
    eventually(async () => {
      expect(kept.requests).toHaveLength(count);
      expect((await world.ok("notify", "list")).lines[0].waiting).toBe(0);
    });
  await settled(3);
  await server.stop();

  // Its log starts again, and soon has more events than had been read of the old one.
  const folder = join(world.data, ".registry/private");
  for (const name of readdirSync(folder)) if (name.startsWith("state.db")) rmSync(join(folder, name));
  for (const reason of ["One.", "Two.", "Three."]) await world.ok("deprecate", NET, "--reason", reason);
  const second = await world.serve();
  await settled(6);

  const backup = join(temporaryFolder(), "backup.tar.gz");
  await world.ok("backup", backup);
  await uploader(second.get).module(NET, "1.3.0", FILES);
  await settled(7);
  await world.ok("notify", "remove", id);
  const { output } = await world.ok("restore", backup, "--replace");
  expect([output.includes(kept.origin), output.includes(removed.origin)]).toEqual([true, false]);
  await world.ok("withdraw", NET, "1.1.0", "--reason", "Broken.");
  await settled(8);

  expect(kept.told()).toEqual([
    ...listed("1.0.0", "1.1.0", "1.2.0"),
    ...Array(3).fill(`version.deprecated ${NET}`),
    ...listed("1.3.0"),
    `version.withdrawn ${NET} 1.1.0`,
  ]);
  expect(kept.requests.map(({ json }) => json.data.private)).toEqual([false, ...Array(7).fill(true)]);
  expect([new Set(kept.requests.map((it) => it.id)).size, removed.requests]).toEqual([8, []]);
  expect((await world.ok("notify", "list")).lines).toHaveLength(1);
});

test("a Worker sends once though messages come twice and D1 loses answers, and a tick makes up for a lost message", async () => {
  const { admin, module, registry } = await operate("workerd");
  const { worker } = registry;
  const receiver = await startReceiver();
  await admin.addReceiver({ url: receiver.url });
  await worker.control({ faults: { duplicate: true, unreliableD1: true } });
  for (const version of ["1.0.0", "1.1.0", "1.2.0"]) await module(NET, version, FILES);
  await eventually(() => expect(receiver.requests).toHaveLength(3));
  await worker.drained();

  await worker.control({ faults: { duplicate: false, unreliableD1: false, dropJobs: "deliver" } });
  await module(NET, "2.0.0", FILES);
  await eventually(async () => expect((await admin.listReceivers())[0].waiting).toBe(1));
  await worker.drained();
  await worker.control({ faults: { dropJobs: "" }, restart: true });
  // The first attempt fails, and the second needs no tick.
  receiver.answer = (response) => response.writeHead(receiver.requests.length === 4 ? 502 : 200).end();
  await worker.cron();
  expect(receiver.told()).toEqual(listed("1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.0.0"));
});
