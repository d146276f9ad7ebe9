import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { ServeFlags } from "../../node/server/run-server.ts";
import { mirrorOptions } from "../mirror-options.ts";
import { baseUrl, duration, gitHubCommand, integerFrom, unsignedOption } from "../options.ts";

async function run(flags: ServeFlags): Promise<void> {
  // No work depends on a promise that nothing awaits. An uncaught exception cuts work short, and stays fatal.
  process.on("unhandledRejection", (reason) =>
    output.error("A background task failed.", { error: reason instanceof Error ? reason.stack : String(reason) }),
  );
  await (await import("../../node/server/run-server.ts")).runServer(flags);
}

export function serveCommand(program: Command): void {
  const serve = gitHubCommand(program, "serve", "serve the registry protocols and the website")
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--port <n>", "the port; 0 picks a free one", integerFrom(0, 65535), 8080)
    .option("--public-url <url>", "the URL that clients use, for absolute links", baseUrl)
    .option("--tls-cert <file>", "a PEM certificate chain, to serve HTTPS")
    .option("--tls-key <file>", "its private key")
    .option("--private", "answer only callers who have permission")
    .addOption(unsignedOption())
    .option("--signing-key <file>", "the armored private key to countersign with (default: one in the state folder)")
    .option("--poll <duration>", "crawl in the background, at most this often", duration)
    .option("--target-duration <duration>", "cut each sweep short after this long", duration)
    .option(
      "--audit-budget <MiB>",
      "what the background audit may download a day; 0 turns it off",
      integerFrom(0, 10 ** 7),
      5000,
    )
    .option(
      "--docs-budget <MiB>",
      "what fetching the website's docs may download a day; 0 turns it off",
      integerFrom(0, 10 ** 7),
      5000,
    );
  mirrorOptions(serve).action(run);
}
