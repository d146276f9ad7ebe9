import { join } from "node:path";
import { jsonLines } from "../testkit/processes.ts";
import { ON_CLIENT_CORE, timed } from "./pinned.ts";

export interface Load {
  requestsPerSecond: number;
  requests: number;
  /** Broken connections, timeouts, and statuses of 400 or more. */
  errors: number;
}

/** Requests the paths in a file in turn. */
export async function runWrk(
  url: string,
  pathsFile: string,
  { seconds = 5, gzip = false, connections = 32 } = {},
): Promise<Load> {
  const { output } = await timed([
    ...ON_CLIENT_CORE,
    ...["wrk", "--threads", "1", "--connections", String(connections), "--timeout", "10s", "--duration", `${seconds}s`],
    ...(gzip ? ["--header", "Accept-Encoding: gzip"] : []),
    ...["--script", join(import.meta.dirname, "paths.lua"), url, "--", pathsFile],
  ]);
  const { requests, microseconds, errors } = jsonLines(output).at(-1);
  return { requestsPerSecond: (requests * 1e6) / microseconds, requests, errors };
}
