// @module-tag quick
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeState, stateOf } from "../../registry/catalog/version-state.ts";
import { latestVersionOf } from "../../registry/docs/docs-problems.ts";
import { EMPTY_KEYRING } from "../../registry/domain/keyring.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import { temporaryFolder } from "../../testkit/processes.ts";

const BANS = { "1.0.0": "Malware." };
const WITHDRAWN = { reason: "Broken." };
const trust = (policy) => ({ keyring: EMPTY_KEYRING, hasSignedVersion: false, policy });

test.each([
  ["1.0.0", WITHDRAWN, undefined, { state: "blacklisted", reason: "Malware." }],
  ["1.0.0", WITHDRAWN, trust("hide"), { state: "blacklisted", reason: "Malware." }],
  ["2.0.0", WITHDRAWN, undefined, { state: "withdrawn", reason: "Broken." }],
  ["2.0.0", WITHDRAWN, trust("hide"), { state: "withdrawn", reason: "Broken." }],
  ["2.0.0", undefined, trust("hide"), { state: "hidden", reason: "This registry lists signed versions only." }],
  ["2.0.0", undefined, trust("countersign"), { state: "listed", trust: "countersigned" }],
  ["2.0.0", undefined, undefined, { state: "listed" }],
])("a ban comes before a withdrawal, and both before trust (%#)", (version, withdrawn, context, expected) => {
  expect(describeState(stateOf({ version, withdrawn, protocols: ["5.0"] }, BANS, context))).toEqual(expected);
});

test("the docs that are fetched are those of the latest version that is neither banned nor withdrawn", async () => {
  const data = temporaryFolder();
  const versions = [{ version: "v3.0.0" }, { version: "v2.0.0", withdrawn: WITHDRAWN }, { version: "v1.0" }];
  const ban = { namespace: "acme", name: "vpc", target_system: "aws", version: "3.0.0" };
  mkdirSync(join(data, "modules/a/acme/vpc"), { recursive: true });
  writeFileSync(join(data, "modules/a/acme/vpc/aws.json"), JSON.stringify({ versions }));
  writeFileSync(join(data, "versions_blacklist.json"), JSON.stringify({ modules: [ban] }));
  expect(await latestVersionOf(createFileTree(data), "acme/vpc/aws")).toBe("1.0.0");
});
