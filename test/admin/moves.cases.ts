import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { takeBackupLock } from "../../node/backup/backup-lock.ts";
import { openAdapters } from "../../node/server/adapters.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { RunningMoves } from "../../registry/admin/running-moves.ts";
import { createCore } from "../../registry/app.ts";
import { parseName } from "../../registry/domain/address.ts";
import type { NamespaceMover } from "../../registry/ports/namespace-move.ts";
import { settingsOf } from "../../registry/settings.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { ADMIN_TOKEN } from "../http/runtimes.ts";
import { moduleFiles, NET } from "../promise/damage.ts";
import { runWarm } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { operate, type Way } from "./harness.ts";

async function published(way: Way) {
  const operated = await operate(way);
  const { module, registry } = operated;
  await module(NET, "1.0.0", moduleFiles("1.0.0"));
  const download = `/v1/modules/${NET}/1.0.0/download`;
  const file = (await registry.json(download)).location.replace(/(?<!:)\/\/[^?]*/, "");
  /** For a stranger, for the old URL of its archive, and for an admin. */
  const statuses = () =>
    Promise.all([registry.get(download), registry.get(file), registry.get(download, bearer(ADMIN_TOKEN))]).then((all) =>
      all.map(({ status }) => status),
    );
  return { ...operated, statuses };
}

export function moveCases(way: Way) {
  test.runIf(way !== "workerd")("a team's admin moves its own namespace there and back, and no other", async () => {
    const { admin, as, command, statuses } = await published(way);
    const team = await as("team", "admin", ["acme", "opentofu"]);
    await expect(team.moveNamespace({ namespace: "labs", private: true })).rejects.toThrow("is no admin of labs");
    await expect(team.moveNamespace({ namespace: "opentofu", private: true })).rejects.toThrow("Through an alias");

    expect(await team.moveNamespace({ namespace: "acme", private: true, reason: "Ours." })).toEqual({ moved: 1 });
    const expectStatuses = async (wanted: number[]) => {
      const check = async () => expect(await statuses()).toEqual(wanted);
      // A server that has made the move itself shows it at once.
      await (way === "local" ? eventually(check) : check());
    };
    await expectStatuses([404, 404, 200]);
    expect((await admin.auditLog()).events).toContainEqual(
      expect.objectContaining({ actor: "token:team", action: "namespace-made-private", detail: "acme. Reason: Ours." }),
    );
    expect((await command("private", "remove", "acme", "--move")).lines).toMatchObject([{ private: false, moved: 1 }]);
    await expectStatuses([200, 200, 200]);
    expect((await command("verify")).code).toBe(0);
  });

  test.runIf(way === "local")("a move that waits for a backup outlasts its request", async () => {
    const { admin, registry, statuses } = await published(way);
    const settings = settingsOf({}, {});
    using workspace = await openWorkspace({ data: registry.data });
    await using adapters = await openAdapters(workspace, settings);
    const moves = new RunningMoves(
      createCore(adapters, settings).partitions,
      adapters.moveNamespace as NamespaceMover,
      50,
    );
    const move = { namespace: parseName("acme", "namespace"), toPrivate: true, actor: "admin" };

    const lock = await takeBackupLock(workspace.state.folder);
    const waiting = (await moves.follow(move, undefined).finally(() => lock[Symbol.dispose]())) as { move_id: string };
    await eventually(async () => expect(await statuses()).toEqual([404, 404, 200]));
    await eventually(async () => expect(await moves.follow(move, waiting.move_id)).toEqual({ moved: 1 }));
    // To another server the id means nothing, and it finds the move finished.
    expect(await admin.moveNamespace({ namespace: "acme", private: true, ...waiting })).toEqual({ moved: 0 });
  });

  test.runIf(way === "workerd")("a Worker refuses, and its remedies work", async () => {
    const { command, statuses } = await published(way);
    const data = ["--data", temporaryFolder()];
    expect(await command("private", "add", "acme", "--move")).toMatchObject({
      code: 1,
      output: expect.stringContaining("sync push --delete"),
    });
    expect((await command("sync", "pull", ...data)).code).toBe(0);
    expect((await runWarm(["private", "add", "acme", "--move", ...data], {})).code).toBe(0);
    expect((await command("sync", "push", "--delete", ...data)).code).toBe(0);
    await eventually(async () => expect(await statuses()).toEqual([404, 404, 200]));

    const [copy, emptied] = [temporaryFolder(), temporaryFolder()];
    for (const folder of [copy, emptied]) expect((await command("sync", "pull", "--data", folder)).code).toBe(0);
    rmSync(join(emptied, ".registry/private/tree/modules/a/acme"), { recursive: true });
    expect((await command("sync", "push", "--delete", "--data", emptied)).code).toBe(0);
    expect((await command("private", "remove", "acme")).code).toBe(0);
    expect((await runWarm(["private", "remove", "acme", "--move", "--data", copy], {})).code).toBe(0);
    expect((await command("sync", "push", "--data", copy)).code).toBe(0);
    await eventually(async () => expect(await statuses()).toEqual([200, 200, 200]));
  });
}
