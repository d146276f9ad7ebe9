import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Hides every program but Node and git. A test that asks `lacks` is then skipped, and any other that needs one fails. */
export default function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "registry-quick-"));
  symlinkSync(process.execPath, join(folder, "node"));
  symlinkSync(execFileSync("which", ["git"], { encoding: "utf8" }).trim(), join(folder, "git"));
  Object.assign(process.env, {
    PATH: folder,
    TEST_TOOL_PATH: folder,
    MINIFLARE_WORKERD_PATH: join(folder, "no-workerd-in-quick-tests"),
  });
  return () => rmSync(folder, { recursive: true });
}
