import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { difference, remove } from "es-toolkit";
import { isInNamespaces } from "../../registry/auth/public-tree.ts";
import type { Name } from "../../registry/domain/address.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { entriesIn } from "../../registry/domain/remembered.ts";
import { mayHaveTombstone } from "../../registry/domain/tombstone.ts";
import { addressAt } from "../../registry/domain/tree-paths.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { packageJsonIn } from "../../registry/tree/losses.ts";
import { recoverTree } from "../../registry/tree/recover-tree.ts";
import { finishDeletionsAt } from "../finish-deletions.ts";
import { ApiClient, ApiError } from "../net/api-client.ts";
import { adminToken } from "../net/api-tokens.ts";
import { output } from "../output.ts";
import { hasPrivateWorkspace, inPrivateWorkspace } from "../private-workspace.ts";
import { interruptSignal } from "../signals.ts";
import { type LocalOptions, openWorkspace, type Workspace } from "../workspace.ts";
import { type Copy, copyFiles, listFiles } from "./copy.ts";
import {
  copyClosed,
  copyPrivateNamespaces,
  isClosed,
  localSide,
  privateNamespacesOf,
  remoteSide,
} from "./copy-privacy.ts";
import { type Endpoint, localEndpoint, remoteEndpoint } from "./endpoint.ts";
import { copyKept, hashesToCopy, keptHashesAt, readEach } from "./kept-copy.ts";
import { type Baseline, type PlanOptions, planCopy } from "./plan.ts";

export interface SyncFlags extends LocalOptions, PlanOptions {
  registry: string;
  dryRun?: boolean;
}

interface Sync {
  isPush: boolean;
  flags: SyncFlags;
  api: ApiClient;
  signal: AbortSignal;
  /** Set once a tombstone is seen, whose files the destination may still have. */
  hasDeletions?: boolean;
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

/** `differing` are the packages that the two ends have in different forms. */
async function deletionsAt(target: Endpoint, differing: readonly string[], own?: Ports): Promise<Copy["deletedThere"]> {
  const found: Copy["deletedThere"] = new Map();
  await readEach(target, differing, ({ path, bytes }) => {
    const lowerPath = path.toLowerCase();
    if (bytes && mayHaveTombstone(bytes)) found.set(lowerPath, entriesIn(packageJsonIn(lowerPath, bytes)));
  });
  // A tree on this machine may have gone back to before a deletion.
  const paths = (await own?.references.deletedPaths("", Number.MAX_SAFE_INTEGER)) ?? [];
  for (const { path, entry } of (await own?.remembered.of(paths, { withEntries: true })) ?? [])
    if (entry) found.set(path, [...(found.get(path) ?? []), entry]);
  return found;
}

/** Copies one tree, public or private, and its kept files. Returns whether all of it arrived. */
async function syncTree(
  workspace: Workspace,
  sync: Sync,
  { privateThere = new Set(), spared = new Set() }: { privateThere?: ReadonlySet<Name>; spared?: ReadonlySet<Name> },
): Promise<boolean> {
  const { isPush, flags, api, signal } = sync;
  // The destination would take a withdrawal that the tree has lost for one that was ended.
  if (isPush && !flags.dryRun) await recoverTree(workspace.ports);
  const [local, remote] = [localEndpoint(workspace), remoteEndpoint(api, workspace.ports.isPrivate)];
  const [remoteFiles, localFiles] = [await listFiles(remote), await listFiles(local)];
  const record = join(workspace.state.folder, "sync", `${nodeHasher.sha256(flags.registry).slice(0, 16)}.json`);
  const baseline = readBaseline(record);
  const [sourceFiles, targetFiles] = isPush ? [localFiles, remoteFiles] : [remoteFiles, localFiles];
  // The destination would refuse these too, but only once it had their kept files.
  const heldBack = [...sourceFiles.keys()].filter((path) => isInNamespaces(privateThere, path));
  for (const path of heldBack) sourceFiles.delete(path);
  const plan = planCopy(sourceFiles, targetFiles, baseline, flags);
  plan.leftAlone += remove(plan.changes, ({ path, source }) => !source && isInNamespaces(spared, path)).length;

  const reason = "It differs on both sides. Merge the two by hand, or overwrite it with --force.";
  const remedy =
    "Its namespace is private at the destination. Run `private add --move` for it at the source, or `private remove --move` at the destination.";
  const failures = [
    ...plan.conflicts.map((path) => ({ path, reason })),
    ...heldBack.map((path) => ({ path, reason: remedy })),
  ];
  const totals = { copied: 0, removed: 0, keptFiles: 0, bytes: 0 };
  const [source, target] = isPush ? [local, remote] : [remote, local];
  const differing = [...targetFiles.values()].flatMap(({ path, sha256 }) =>
    addressAt(path.toLowerCase()) && (sourceFiles.get(path)?.sha256 ?? sha256) !== sha256 ? path : [],
  );
  const deletedThere = await deletionsAt(target, flags.dryRun ? [] : differing, isPush ? undefined : workspace.ports);
  const copy: Copy = {
    source,
    target,
    baseline,
    signal,
    totals,
    failures,
    tried: new Map(),
    missing: [],
    deletedThere,
  };
  const copyTree = (): Promise<void> =>
    output.withProgress("Copying files", (progress) => copyFiles(copy, plan.changes, progress));
  async function copyKeptFiles(): Promise<void> {
    const paths = new Set([...localFiles.keys(), ...plan.changes.map(({ path }) => path)]);
    const hashes = await keptHashesAt(local, paths, (file) => {
      sync.hasDeletions ||= mayHaveTombstone(file.bytes);
      return hashesToCopy(copy, file);
    });
    await output.withProgress("Copying kept files", (progress) => copyKept(copy, hashes, progress));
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
    if (copy.missing.length > 0) {
      const remedy = isPush
        ? "Check that --state names the state folder that has them."
        : "Push them from a copy that has them.";
      output.warn(
        `Neither side has ${copy.missing.length} of the kept files that packages name, such as sha256:${copy.missing[0]}. ${remedy}`,
      );
    }
    for (const { path, reason } of failures) output.error(`${path}: ${reason}`, { path });
    const { copied, removed, keptFiles, bytes } = totals;
    const { unchanged, leftAlone } = plan;
    output.info(
      `Copied ${copied} ${workspace.ports.isPrivate ? "private " : ""}files and ${keptFiles} kept files (${describeBytes(bytes)}), and removed ${removed}. ` +
        `${unchanged} were the same, and ${leftAlone} were changed, added or removed ${isPush ? "there" : "here"}, and are left so.`,
      { ...totals, unchanged, leftAlone, failed: failures.length },
    );
  }
  return failures.length === 0;
}

async function hasPrivateTree(workspace: Workspace, { isPush, api }: Sync): Promise<boolean> {
  if (isPush) return hasPrivateWorkspace(workspace);
  try {
    return (await remoteEndpoint(api, true).page()).files.length > 0 || hasPrivateWorkspace(workspace);
  } catch (error) {
    // That is the answer of a deployment with no storage for private packages.
    if (error instanceof ApiError && error.refusal && error.httpStatus === 409) return false;
    throw error;
  }
}

/** Returns whether everything arrived. */
export async function runSync(direction: "push" | "pull", flags: SyncFlags): Promise<boolean> {
  const [isPush, signal] = [direction === "push", interruptSignal()];
  const tokens = adminToken("TOFU_REGISTRY_ADMIN_TOKEN");
  const api = new ApiClient({ url: flags.registry, tokens, attempts: 5, signal });
  const sync: Sync = { isPush, flags, signal, api };
  using workspace = await openWorkspace({ ...flags, create: !isPush });
  const [local, remote] = [localSide(workspace), remoteSide(api)];
  const [source, target] = isPush ? [local, remote] : [remote, local];
  await copyClosed(source, target, flags);
  const privateThere = await privateNamespacesOf(target);
  // An older server does not say whether it is closed, and is refused before anything is copied.
  await isClosed(remote);
  let isWhole = await syncTree(workspace, sync, { privateThere: new Set(privateThere) });
  // Only now, since --delete may have had to remove their public files first.
  if (!flags.dryRun) await copyPrivateNamespaces(source, target);
  if (await hasPrivateTree(workspace, sync)) {
    // A namespace that the source has made public was held back, so its private files are all that the destination has.
    const spared = new Set(difference(privateThere, await privateNamespacesOf(source)));
    isWhole = (await inPrivateWorkspace(workspace, (own) => syncTree(own, sync, { spared }))) && isWhole;
  }
  if (!sync.hasDeletions) return isWhole;
  // Last, since a version that arrives after a tombstone may share its files.
  return (await target.administer(finishDeletionsAt)) && isWhole;
}
