// @module-tag quick
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { openWorkspace } from "../../node/workspace.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { openIndexFile } from "../../registry/storage/node/index-file.ts";
import { refreshPaths } from "../../registry/tree/index-files.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { IndexView } from "../../worker/index-view.ts";

const PATH = "modules/a/acme/net/aws.json";

async function openIndex() {
  const file = await openIndexFile(join(temporaryFolder(), "index.db"));
  onTestFinished(file.close);
  return file;
}

/** Holds back the result of the next call, until `release`. */
function delayable(call) {
  let gate: Promise<void> | undefined;
  const holder = {
    release: () => {},
    holdNext() {
      gate = new Promise((resolve) => {
        holder.release = resolve;
      });
    },
    async call(argument) {
      const mine = gate;
      gate = undefined;
      const result = await call(argument);
      await mine;
      return result;
    },
  };
  return holder;
}

test("a scan that read a file before it was deleted does not bring it back", async () => {
  const [data, { index }] = [temporaryFolder(), await openIndex()];
  mkdirSync(dirname(join(data, PATH)), { recursive: true });
  writeFileSync(join(data, PATH), '{"versions": []}');
  const files = createFileTree(data);
  const reads = delayable(files.read);
  using workspace = await openWorkspace({ data });
  const ports = { ...workspace.ports, tree: { ...files, read: reads.call }, index };

  reads.holdNext();
  const scan = refreshPaths(ports, [PATH]);
  await setTimeout(20);
  rmSync(join(data, PATH));
  const deletion = refreshPaths(ports, [PATH]);
  await setTimeout(20);
  reads.release();
  await Promise.all([scan, deletion]);
  expect((await index.totals()).modules).toBe(0);
});

test("an isolate sees its own write, whichever of its overlapping looks ends first", async () => {
  const { index, driver } = await openIndex();
  const queries = delayable(driver.query);
  const view = new IndexView({ driver: { ...driver, query: queries.call } } as never);
  async function write() {
    await index.remove([PATH]);
    view.expire();
  }
  await view.look();

  // A look that is still under way is not enough.
  await write();
  queries.holdNext();
  const slow = view.look();
  await view.look();
  expect(view.generation).toBe(1);

  // Nor does its late answer undo a newer one.
  await write();
  await view.look();
  queries.release();
  await slow;
  expect(view.generation).toBe(2);
});
