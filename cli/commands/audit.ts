import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { inWorkspacesOf } from "../../node/private-workspace.ts";
import { interruptSignal } from "../../node/signals.ts";
import type { GitHubOptions } from "../../node/workspace.ts";
import { commandActor } from "../../node/workspace.ts";
import { formatAddress, parseAddress } from "../../registry/domain/address.ts";
import { listPackages } from "../../registry/tree/read-tree.ts";
import { gitHubCommand } from "../options.ts";

async function audit(addressText: string | undefined, flags: GitHubOptions): Promise<void> {
  const address = addressText === undefined ? undefined : parseAddress(addressText);
  const { createCrawler, startRun, visitEach } = await import("../../node/crawling.ts");
  await inWorkspacesOf(flags, address, async ({ ports }) => {
    const run = await startRun(createCrawler(ports, { ...flags, actor: commandActor() }), interruptSignal());
    const addresses = address ? [address] : await listPackages(ports.tree, "");
    const outcomes = await output.withProgress("Auditing", (progress) =>
      visitEach(run, addresses, { audit: true }, progress),
    );
    let drifted = 0;
    for (const { address, drift, foreign } of outcomes) {
      const name = formatAddress(address);
      for (const { version, reason, withdrawn } of drift) {
        output.warn(`${name} ${version} has drifted. ${reason}`, { package: name, version, withdrawn });
      }
      if (foreign > 0)
        output.warn(`${name}: ${foreign} versions are on another host, and were not checked.`, { package: name });
      drifted += drift.length;
    }
    const failed = addresses.length - outcomes.filter(({ error }) => error === undefined).length;
    output.info(
      `Audited ${outcomes.length} packages: ${drifted} versions have drifted, ${failed} packages could not be checked.`,
      {
        packages: outcomes.length,
        drifted,
        failed,
      },
    );
    if (drifted > 0 || failed > 0) process.exitCode = 1;
  });
}

export function auditCommand(program: Command): void {
  gitHubCommand(
    program,
    "audit [address]",
    "check listed versions against GitHub now, and complete imported ones",
  ).action(audit);
}
