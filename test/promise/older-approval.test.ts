import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "../../testkit/processes.ts";
import { startRegistry } from "../publish/support.ts";
import { eventually } from "../support/world.ts";

const [NET, SECRET, FILE] = ["acme/net/aws", "acme/secret/aws", "namespaces/a/acme.json"];

test("neither an older tree nor a restore ends the need for approval, and only a waiver does", async () => {
  const { world, module } = await startRegistry();
  const repo = world.github.createRepo("acme/terraform-aws-secret", { private: true });
  repo.commit({ "main.tf": "" });
  repo.tag("v1.0.0");
  await world.ok("add", repo.fullName);
  const backup = join(temporaryFolder(), "backup.tar.gz");
  await world.ok("backup", backup);
  await world.ok("approval", "require", "acme");

  let minor = 0;
  async function expectWaiting(pending: true | undefined) {
    const version = `1.${++minor}.0`;
    await eventually(async () => expect((await module(NET, version, { "main.tf": "" })).status).toBeLessThan(300));
    repo.tag(`v${version}`);
    await world.ok("crawl", SECRET);
    for (const address of [NET, SECRET])
      expect((await world.ok("status", address)).lines[0].versions[0], address).toMatchObject({
        version,
        state: pending ? "pending" : "listed",
      });
    expect((await world.ok("approval", "settings")).lines).toEqual(pending ? [{ namespace: "acme" }] : []);
  }
  const missing = async () => (await world.ok("status")).lines[0].missing;

  world.write(FILE, "{}");
  await expectWaiting(true);
  expect(await missing()).toMatchObject([
    { address: FILE, problem: expect.stringContaining("`approval require` writes it") },
  ]);
  await world.ok("approval", "require", "acme");
  expect(await missing()).toEqual([]);

  await world.ok("restore", backup, "--replace");
  await expectWaiting(true);
  rmSync(join(world.data, FILE), { force: true });
  await expectWaiting(true);
  await world.ok("approval", "waive", "acme", "--reason", "Done.");
  expect((await world.ok("log", "acme", "--limit", "1")).lines).toMatchObject([{ action: "approval-waived" }]);
  await expectWaiting(undefined);
  expect(await missing()).toEqual([]);
});
