import { expect, test } from "vitest";
import { latestVersionOf } from "../../registry/docs/docs-problems.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { folderWith } from "../../testkit/files.ts";

test("the docs that are fetched unasked are those of the newest version that is listed", async () => {
  const versions = ["rejected", "pending", "approved"].map((state, at) => ({
    version: `${3 - at}.0.0`,
    approval: { state },
  }));
  const tree = createFileTree(folderWith({ "modules/a/acme/net/aws.json": JSON.stringify({ versions }) }));
  expect(await latestVersionOf(tree, "acme/net/aws")).toBe("1.0.0");
});
