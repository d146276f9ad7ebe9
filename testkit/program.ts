import { join } from "node:path";
import { jsonLines, type Started, whenPrinted } from "./processes.ts";
import { ROOT } from "./tools.ts";

/** The built program. */
export const PROGRAM = join(ROOT, "dist/tofu-registry.js");

/** Waits until a `serve` command is ready, and returns its URL. Rejects if it ends first. */
export async function urlWhenReady(server: Started): Promise<string> {
  await whenPrinted(server, "Ready, with");
  return jsonLines(server.output()).find(({ url }) => url).url;
}
