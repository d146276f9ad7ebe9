import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { nameVersions } from "../../registry/domain/version.ts";
import { administer } from "../administer.ts";
import { type CrawlingFlags, crawling, withCrawlFlags } from "../follow-crawls.ts";
import { decisionCommand } from "../options.ts";

type Flags = CrawlingFlags & { reason: string };

async function withdraw(address: string, version: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.withdraw({ address, version, reason: flags.reason }));
  output.info(`${done.package} ${done.version} is withdrawn. \`reinstate\` lists it again.`, done);
}

async function reinstate(address: string, asked: string, flags: Flags): Promise<void> {
  const { reason, wait } = flags;
  const { wasChecking, ...done } = await crawling("Checking", flags, async (admin) => {
    const done = await admin.reinstate({ address, version: asked, reason, wait });
    return { ...done, wasChecking: done.crawl?.next !== undefined };
  });
  const { version, was_withdrawn: wasWithdrawn } = done;
  const [name, fields] = [`${done.package} ${version}`, { package: done.package, version }];
  const status = wasChecking && (await administer(flags, (admin) => admin.packageStatus({ address })));
  const why = status ? status.versions.find((entry) => entry.version === version)?.reason : done.unlisted;
  const [{ error, lost } = {}] = done.crawl?.reports ?? [];
  if (error && !lost) output.warn(`The origin of ${name} could not be checked: ${error}`, fields);
  if (why === undefined) return output.info(`${name} is ${wasWithdrawn ? "listed again" : "not withdrawn"}.`, fields);
  output.error(`${wasWithdrawn ? "The withdrawal has ended, but " : ""}${name} is not listed: ${why}`, fields);
  process.exitCode = 1;
}

async function forget(address: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.forgetVersions({ address, reason: flags.reason }));
  const versions = nameVersions(done.versions);
  output.info(`No longer reported as missing: ${done.package} ${versions}. The numbers stay taken.`, done);
}

async function forgetKeys(namespace: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.forgetKeyFiles({ namespace, reason: flags.reason }));
  const paths = done.paths.join(", ");
  output.info(`No longer reported as missing: ${paths}. Revocations and retirements stay in force.`, done);
}

async function reindex(address: string, version: string, flags: Flags): Promise<void> {
  const { reason, wait } = flags;
  const { crawl } = await crawling("Checking", flags, (admin) => admin.reindex({ address, version, reason, wait }));
  if (crawl.reports.some(({ error }) => error !== undefined)) process.exitCode = 1;
}

async function allow(address: string, flags: Flags): Promise<void> {
  const done = await administer(flags, (admin) => admin.allowUnsigned({ address, reason: flags.reason }));
  output.info(`${done.package} may publish unsigned releases, until it has a key again.`, done);
}

/** The operator's decisions about a package, each recorded with its reason. */
export function decisionCommands(program: Command): void {
  decisionCommand(program, "withdraw <address> <version>", "stop serving one version, and tell its users why").action(
    withdraw,
  );
  const relisting = (name: string, description: string): Command =>
    withCrawlFlags(decisionCommand(program, `${name} <address> <version>`, description));
  relisting("reinstate", "undo `withdraw`, with the content that the version had").action(reinstate);
  relisting("reindex", "replace a version's record with what its code host has now, if that passes the gate").action(
    reindex,
  );
  decisionCommand(
    program,
    "forget <address>",
    "stop reporting a package's versions, or a namespace's key files, that were removed on purpose",
  ).action((text, flags) => (text.includes("/") ? forget(text, flags) : forgetKeys(text, flags)));
  decisionCommand(
    program,
    "allow-unsigned <provider>",
    "admit unsigned releases of a provider that used to sign",
  ).action(allow);
}
