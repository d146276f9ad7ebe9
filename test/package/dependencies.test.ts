// @module-tag quick
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../testkit/tools.ts";

const NOT_IMPORTED = [
  // Pinned for @octokit/rest. Their later versions bring in content-type 3, which needs Node 22.
  "@octokit/core",
  "@octokit/graphql",
  "@octokit/request",
  // openpgp loads it on Node, and does not declare it.
  "eckey-utils",
];

test("the source imports every dependency, but for those with a stated reason", () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const source = ["registry", "crawler", "node", "cli", "worker"]
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(ROOT, folder, name)))
    .filter((path) => /\.tsx?$/.test(path))
    .map((path) => readFileSync(path, "utf8"))
    .join("\n");
  const unused = Object.keys(dependencies).filter((name) => !new RegExp(`(from |import\\()"${name}["/]`).test(source));
  expect(unused).toEqual(NOT_IMPORTED);
});
