#!/usr/bin/env node
import { routeGlobalFetch } from "../node/net/global-fetch.ts";
import { output } from "../node/output.ts";
import { runProgram } from "./program.ts";

let isOutputLost = false;

/** Work goes on without its output, so that a line in the log cannot end a server. */
function onOutputError({ code }: NodeJS.ErrnoException): void {
  // A reader such as `head` may close the pipe early.
  if (code === "EPIPE" || isOutputLost) return;
  isOutputLost = true;
  // The exit status of a change says whether it was made, so a lost message about it is no failure.
  process.once("exit", () => {
    if (output.isEssential) process.exitCode ||= 1;
  });
  output.error(`Some output could not be written (${code}).`);
}

for (const stream of [process.stdout, process.stderr]) stream.on("error", onOutputError);
routeGlobalFetch();
await runProgram(process.argv.slice(2));
