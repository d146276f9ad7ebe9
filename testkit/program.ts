import { join } from "node:path";
import { jsonLines, type Started } from "./processes.ts";
import { ROOT } from "./tools.ts";

/** The built program. */
export const PROGRAM = join(ROOT, "dist/tofu-registry.js");

/** Waits until a `serve` command is ready, and returns its URL. Rejects if it ends first. */
export function urlWhenReady({ child, output, finished }: Started): Promise<string> {
  return new Promise((resolve, reject) => {
    function look(): void {
      if (!output().includes("Ready, with")) return;
      child.stdout?.off("data", look);
      resolve(jsonLines(output()).find(({ url }) => url).url);
    }
    child.stdout?.on("data", look);
    look();
    finished.then(({ code }) => reject(new Error(`The server ended with status ${code}:\n${output()}`)), reject);
  });
}
