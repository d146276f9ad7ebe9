// Runs the registry's main job on a folder of git repositories: see docs/developing/trial.md.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { pathFromCaller } from "../testkit/files.ts";
import { lacks } from "../testkit/tools.ts";
import { findRepositories } from "./find-repositories.ts";
import { HOSTS } from "./hosts.ts";
import { Session } from "./session.ts";
import type { Part } from "./subject.ts";
import { failuresOf, problemList, type Row, TABLE_HEAD, tableRow } from "./table.ts";
import { tryRepository } from "./try-repository.ts";

const GIVE_UP_AFTER = 900_000;

type NamedPart = Part & { fullName: string };

function addPart(text: string, earlier: NamedPart[]): NamedPart[] {
  const [, fullName, directory, tagPrefix] = /^([^:]+):([^:]+):([^:]*)$/.exec(text) ?? [];
  if (fullName && directory && tagPrefix !== undefined) return [...earlier, { fullName, directory, tagPrefix }];
  throw new InvalidArgumentError("Write it as in acme/modules:modules/net:net-");
}

const command = new Command("npm run trial --")
  .argument("<folder>", "holds git repositories, as OWNER/NAME or with an origin")
  .argument("[words...]", "only repositories whose OWNER/NAME contains one of these")
  .addOption(new Option("--host <kind>", "the code host to put them on").choices(Object.keys(HOSTS)).default("github"))
  .option(
    "--module <owner/name:directory:prefix>",
    "a module of a monorepo, and how its tags start; repeatable",
    addPart,
    [],
  )
  .option("--serve", "keep each repository's registry up until Ctrl-C")
  .parse();
const [folder = "", ...words] = command.args;
const options = command.opts<{ host: keyof typeof HOSTS; module: NamedPart[]; serve?: boolean }>();
const keepsServing = options.serve === true;

const all = await findRepositories(pathFromCaller(folder)).catch((error: Error) => command.error(error.message));
const unknown = options.module.find((part) => !all.some(({ fullName }) => fullName === part.fullName));
if (unknown) command.error(`${folder} holds no repository ${unknown.fullName}.`);
const chosen = all
  .filter(({ fullName }) => words.length === 0 || words.some((word) => fullName.includes(word)))
  .filter(({ fullName }) => options.host !== "git" || !fullName.includes("-provider-"))
  .flatMap((repository) => {
    const parts = options.module.filter(({ fullName }) => fullName === repository.fullName);
    return (parts.length > 0 ? parts : [undefined]).map((part) => ({ repository, part }));
  });
if (chosen.length === 0) command.error(`${folder} holds no such git repository.`);
for (const tool of options.host === "github" ? (["tofu"] as const) : (["tofu", "gitea"] as const)) {
  if (lacks(tool)) command.error(`${tool} is not on PATH. scripts/install-test-tools.sh installs it.`);
}

const interruption = new AbortController();
const interrupted = new Promise((resolve) => interruption.signal.addEventListener("abort", resolve));
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort(new Error("Interrupted.")));

const scratch = mkdtempSync(join(tmpdir(), "tofu-registry-trial-"));
const host = await HOSTS[options.host]();
const sessions: Session[] = [];
const rows: Row[] = [];
try {
  console.log(TABLE_HEAD);
  for (const { repository, part } of chosen) {
    if (interruption.signal.aborted) break;
    const session = new Session(scratch, interruption.signal, GIVE_UP_AFTER);
    sessions.push(session);
    const row = await tryRepository(host, repository, session, part);
    rows.push(row);
    console.log(tableRow(row));
    if (!keepsServing) session.close();
  }
  for (const row of rows) process.stdout.write(problemList(row));
  const passed = rows.filter((row) => failuresOf(row).length === 0).length;
  console.log(`\n${passed} of ${chosen.length} repositories passed.`);
  process.exitCode = passed === chosen.length ? 0 : 1;

  if (keepsServing) {
    console.log(["\nCtrl-C ends these servers.", ...rows.flatMap(({ url }) => url ?? [])].join("\n"));
    await interrupted;
  }
} finally {
  for (const session of sessions) session.close();
  await host.close();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
