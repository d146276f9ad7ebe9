import type { Command } from "commander";
import { remarkOn, withCurrentIndex } from "../../node/current-index.ts";
import { output } from "../../node/output.ts";
import { inWorkspacesOf } from "../../node/private-workspace.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import { localCommand } from "../options.ts";

async function buildIndex(flags: LocalOptions): Promise<void> {
  await inWorkspacesOf(flags, undefined, async (workspace) => {
    const start = performance.now();
    const totals = await withCurrentIndex(workspace, ({ index }) => index.totals());
    const milliseconds = Math.round(performance.now() - start);
    const counts = `${totals.providers} ${workspace.ports.isPrivate ? "private " : ""}providers and ${totals.modules} modules`;
    output.info(`Indexed ${counts} in ${milliseconds} ms.${remarkOn(totals, workspace)}`, { ...totals, milliseconds });
  });
}

export function indexCommand(program: Command): void {
  localCommand(program, "index", "build the index ahead of time; `serve` also does so by itself").action(buildIndex);
}
