import { spawnSync } from "node:child_process";
import { TOOL_PATH } from "./tools.ts";

/** For `unshare`. With a process namespace too, a server inside ends with its script, however that ends. */
export const ISOLATED = ["--map-root-user", "--net", "--pid", "--kill-child"];

/** Whether a program can be given a network that has only loopback. Most containers refuse. */
export function canIsolate() {
  const options = { env: { PATH: TOOL_PATH } };
  return spawnSync("unshare", [...ISOLATED, "ip", "link", "set", "lo", "up"], options).status === 0;
}

export const NOT_ISOLATED =
  "A CHECK IS SKIPPED. `unshare --net` is missing or refused here, so the air-gap test runs without its closed network. It still installs from the bundle alone.";
