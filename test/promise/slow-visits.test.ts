// @module-tag quick
import { expect, test } from "vitest";
import { createHarness, versionsUpTo } from "../crawler/harness.ts";
import { eventually } from "../support/world.ts";

test("more slow downloads than are read at once hold up no sweep, are not begun again, and still finish", async () => {
  const h = await createHarness();
  const slow = versionsUpTo(9, "slow").map((name) => h.provider(`acme/terraform-provider-${name}`));
  for (const { publish } of slow) publish("1.0.0", { platforms: ["linux_amd64"] });
  const widget = h.provider();
  h.github.fault(({ kind, path }) => kind === "storage" && /slow.*zip$/.test(path), "trickle");
  const server = await h.serve(["--poll", "1s", "--audit-budget", "0", "--docs-budget", "0"]);
  const slowZips = () => h.asked("storage").filter((path) => /slow.*zip$/.test(path));
  await eventually(() => expect(slowZips()).toHaveLength(9));

  for (const version of ["1.0.0", "1.1.0"]) {
    widget.publish(version);
    await eventually(async () => expect(await server.versions(widget.address)).toContain(version));
  }
  expect(await server.versions(slow[0].address)).toEqual([]);

  h.github.clearFaults();
  for (const { address } of slow)
    await eventually(async () => expect(await server.versions(address)).toEqual(["1.0.0"]));
  expect(slowZips()).toHaveLength(9);
  await eventually(() => expect(server.output()).toContain("acme/slow8 1.0.0 listed"));
  expect((await server.stop()).code).toBe(0);
});
