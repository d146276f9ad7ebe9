import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import type { ApiClient } from "../net/api-client.ts";
import { output } from "../output.ts";
import type { LocalOptions, Workspace } from "../workspace.ts";
import { type Copy, copyFiles, listFiles } from "./copy.ts";
import { localEndpoint, remoteEndpoint } from "./endpoint.ts";
import { KeptCopy, keptHashesAt } from "./kept-copy.ts";
import { type Baseline, type PlanOptions, planCopy } from "./plan.ts";

export interface SyncFlags extends LocalOptions, PlanOptions {
  registry: string;
  dryRun?: boolean;
}

export interface Sync {
  isPush: boolean;
  flags: SyncFlags;
  api: ApiClient;
  signal: AbortSignal;
}

/** Losing this record costs no data: files that differ are then reported as conflicts. */
function readBaseline(file: string): Baseline {
  return new Map(Object.entries(unlessThrown(() => JSON.parse(decodeText(readFileSync(file)))) ?? {}));
}

function saveBaseline(file: string, baseline: Baseline): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.new`, JSON.stringify(Object.fromEntries(baseline)));
  renameSync(`${file}.new`, file);
}

function counting(
  label: string,
  total: number,
  work: (onDone: (count: number) => void) => Promise<void>,
): Promise<void> {
  let done = 0;
  return output.withProgress(label, (progress) =>
    work((count) => {
      done += count;
      progress(done, total);
    }),
  );
}

/** Copies one tree, public or private, and its kept files. Returns whether all of it arrived. */
export async function syncTree(workspace: Workspace, { isPush, flags, api, signal }: Sync): Promise<boolean> {
  const [local, remote] = [localEndpoint(workspace), remoteEndpoint(api, workspace.ports.isPrivate)];
  const [remoteFiles, localFiles] = [await listFiles(remote), await listFiles(local)];
  const record = join(workspace.state.folder, "sync", `${nodeHasher.sha256(flags.registry).slice(0, 16)}.json`);
  const baseline = readBaseline(record);
  const plan = isPush
    ? planCopy(localFiles, remoteFiles, baseline, flags)
    : planCopy(remoteFiles, localFiles, baseline, flags);

  const reason = "It differs on both sides. Merge the two by hand, or overwrite it with --force.";
  const failures = plan.conflicts.map((path) => ({ path, reason }));
  const result = { copied: 0, removed: 0, bytes: 0, failures };
  const [source, target] = isPush ? [local, remote] : [remote, local];
  const kept = new KeptCopy(source, target, signal);
  const copy: Copy = { source, target, baseline, kept, signal, result };
  const copyTree = (): Promise<void> =>
    counting("Copying files", plan.changes.length, (onDone) => copyFiles(copy, plan.changes, onDone));
  async function copyKeptFiles(): Promise<void> {
    const hashes = await keptHashesAt(local, new Set([...localFiles.keys(), ...plan.changes.map(({ path }) => path)]));
    await counting("Copying kept files", hashes.length, (onDone) => kept.copy(hashes, onDone));
  }

  try {
    if (flags.dryRun)
      for (const { path, source } of plan.changes) output.info(`Would ${source ? "copy" : "remove"} ${path}`);
    // The kept files of packages that need no copying are found by reading the local tree.
    else for (const step of isPush ? [copyKeptFiles, copyTree] : [copyTree, copyKeptFiles]) await step();
  } catch (error) {
    throw signal.aborted ? new RegistryError("conflict", "Interrupted. Run the command again to go on.") : error;
  } finally {
    if (!flags.dryRun) saveBaseline(record, baseline);
    failures.push(...kept.failures);
    if (kept.missing.length > 0) {
      const remedy = isPush
        ? "Check that --state names the state folder that has them."
        : "Push them from a copy that has them.";
      output.warn(
        `Neither side has ${kept.missing.length} of the kept files that packages name, such as sha256:${kept.missing[0]}. ${remedy}`,
      );
    }
    for (const { path, reason } of failures) output.error(`${path}: ${reason}`, { path });
    const { copied, removed } = result;
    const [keptFiles, bytes] = [kept.files, result.bytes + kept.bytes];
    const counts = { unchanged: plan.unchanged, leftAlone: plan.leftAlone.length, failed: failures.length };
    output.info(
      `Copied ${copied} ${workspace.ports.isPrivate ? "private " : ""}files and ${keptFiles} kept files (${describeBytes(bytes)}), and removed ${removed}. ` +
        `${counts.unchanged} were the same, and ${counts.leftAlone} were changed, added or removed ${isPush ? "there" : "here"}, and are left so.`,
      { copied, removed, keptFiles, bytes, ...counts },
    );
  }
  return failures.length === 0;
}
