import { canIsolate, NOT_ISOLATED } from "../../testkit/isolation.ts";
import { findTool, TOOL_NAMES } from "../../testkit/tools.ts";

export default function setUp() {
  const missing = TOOL_NAMES.filter((name) => !findTool(name));
  const message = `Not installed: ${missing.join(", ")}. scripts/install-test-tools.sh installs them.`;
  if (missing.length > 0 && process.env.CI) throw new Error(`${message} No test may be skipped in CI.`);
  const gaps = [
    ...(missing.length > 0 ? [`TESTS ARE SKIPPED. ${message}`] : []),
    ...(canIsolate() ? [] : [NOT_ISOLATED]),
  ];
  if (gaps.length === 0) return;
  const shout = () => console.warn(`\n${"!".repeat(100)}\n${gaps.join("\n")}\n${"!".repeat(100)}\n`);
  shout();
  return shout;
}
