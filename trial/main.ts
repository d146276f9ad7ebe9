// Runs the registry's main job on a folder of git repositories: see docs/developing/trial.md.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { pathFromCaller } from "../testkit/files.ts";
import { startGitHub } from "../testkit/github/index.ts";
import { lacks } from "../testkit/tools.ts";
import { findRepositories } from "./find-repositories.ts";
import { Session } from "./session.ts";
import { failuresOf, problemList, type Row, TABLE_HEAD, tableRow } from "./table.ts";
import { tryRepository } from "./try-repository.ts";

const GIVE_UP_AFTER = 900_000;

const command = new Command("npm run trial --")
  .argument("<folder>", "holds git repositories, as OWNER/NAME or with an origin")
  .argument("[words...]", "only repositories whose OWNER/NAME contains one of these")
  .option("--serve", "keep each repository's registry up until Ctrl-C")
  .parse();
const [folder = "", ...words] = command.args;
const keepsServing = command.opts().serve === true;

const all = await findRepositories(pathFromCaller(folder)).catch((error: Error) => command.error(error.message));
const chosen = all.filter(({ fullName }) => words.length === 0 || words.some((word) => fullName.includes(word)));
if (chosen.length === 0) command.error(`${folder} holds no such git repository.`);
if (lacks("tofu")) command.error("tofu is not on PATH. scripts/install-test-tools.sh installs it.");

const interruption = new AbortController();
const interrupted = new Promise((resolve) => interruption.signal.addEventListener("abort", resolve));
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort(new Error("Interrupted.")));

const scratch = mkdtempSync(join(tmpdir(), "tofu-registry-trial-"));
const github = await startGitHub({ validate: false });
const sessions: Session[] = [];
const rows: Row[] = [];
try {
  console.log(TABLE_HEAD);
  for (const repository of chosen) {
    if (interruption.signal.aborted) break;
    const session = new Session(scratch, interruption.signal, GIVE_UP_AFTER);
    sessions.push(session);
    const row = await tryRepository(github, repository, session);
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
  await github.close();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
