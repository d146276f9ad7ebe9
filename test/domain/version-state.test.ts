// @module-tag quick
import { expect, test } from "vitest";
import { describeState, stateOf } from "../../registry/catalog/version-state.ts";
import { EMPTY_KEYRING } from "../../registry/domain/keyring.ts";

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
