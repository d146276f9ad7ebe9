import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { Setting } from "../../registry/domain/settings.ts";
import { type RegistrySettings, SETTINGS, settingsOf } from "../../registry/settings.ts";
import { withSettings } from "../options.ts";

async function run(flags: Partial<RegistrySettings>): Promise<void> {
  // No work depends on a promise that nothing awaits. An uncaught exception cuts work short, and stays fatal.
  process.on("unhandledRejection", (reason) =>
    output.error("A background task failed.", { error: reason instanceof Error ? reason.stack : String(reason) }),
  );
  await (await import("../../node/server/run-server.ts")).runServer(settingsOf(process.env, flags));
}

export function serveCommand(program: Command): void {
  const flagged = Object.entries<Setting>(SETTINGS).flatMap(([key, { hasFlag }]) => (hasFlag === false ? [] : key));
  const serve = program.command("serve").description("serve the registry protocols and the website");
  withSettings(serve, ...(flagged as (keyof typeof SETTINGS)[])).action(run);
}
