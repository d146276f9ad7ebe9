import { createReadStream, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { union } from "es-toolkit";
import { decodeText, readAll, streamFrom } from "../../registry/domain/bytes.ts";
import { COPIED_ROOTS } from "../../registry/domain/copied-paths.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import { gunzip } from "../../registry/domain/gunzip.ts";
import { KIB } from "../../registry/domain/limits.ts";
import { type TarEntry, tarEntries } from "../../registry/domain/tar.ts";
import { takeProcessLock } from "../../registry/storage/node/process-lock.ts";
import { hideFromGit, openStateFolder, stateFolderAt } from "../../registry/storage/node/state-folder.ts";
import { type Folders, foldersOf, pathWithin, temporaryFolder } from "../paths.ts";
import { requireNoStateElsewhere } from "../state/state-notes.ts";
import type { LocalOptions } from "../workspace.ts";
import { takeBackupLock } from "./backup-lock.ts";
import { DRAFT_PREFIX, FORMAT, LABEL, SET_ASIDE_PREFIX, type Totals } from "./format.ts";
import { keepDecisions } from "./keep-decisions.ts";
import { type Kept, keepRestrictions } from "./keep-restrictions.ts";

const PARTS = ["state", "data"] as const;

export interface RestoreOptions extends LocalOptions {
  /** Sets aside what the folders hold. */
  replace?: boolean;
}

export interface Restored extends Totals, Kept {
  /** The folders that hold what was replaced. */
  setAside: string[];
  /** Whether there was a state to learn later withdrawals and key revocations from. */
  knewDecisions: boolean;
}

/** These belong to the place, and stay through a restore. */
function staysInState(name: string): boolean {
  return (
    [".gitignore", "lost+found", "restrictions.json", "wal-owner"].includes(name) ||
    name.endsWith(".lock") ||
    [DRAFT_PREFIX, SET_ASIDE_PREFIX].some((prefix) => name.startsWith(prefix))
  );
}

/** The names of what a restore takes the place of. */
function contentsOf(folders: Folders, part: keyof Folders): string[] {
  const names = existsSync(folders[part]) ? readdirSync(folders[part]) : [];
  return names.filter((name) => (part === "data" ? COPIED_ROOTS.includes(name) : !staysInState(name)));
}

function requireEmpty(folders: Folders): void {
  const [found] = PARTS.flatMap((part) => contentsOf(folders, part).map((name) => join(folders[part], name)));
  if (found === undefined) return;
  throw new RegistryError(
    "conflict",
    `${found} exists, and nothing is ever restored over. Add --replace, which sets aside what is there and keeps its revocations, or name empty folders with --data and --state.`,
  );
}

async function checkLabel({ header, body }: TarEntry): Promise<void> {
  if (header.name !== LABEL) throw new Error("it was not made by `tofu-registry backup`");
  const { format } = JSON.parse(decodeText(await readAll(streamFrom(body), KIB, "Its label")));
  if (format !== FORMAT) throw new RegistryError("conflict", "A newer tofu-registry made this backup. Upgrade.");
}

function locationOf({ header: { name, type } }: TarEntry, folders: Folders): string {
  const [root, ...rest] = name.split("/");
  const isKnown = root === "state" || (root === "data" && COPIED_ROOTS.includes(rest[0] ?? ""));
  const isPlain = rest.length > 0 && rest.every((segment) => !/^\.{0,2}$/.test(segment) && !segment.includes(sep));
  if (type === "file" && isKnown && isPlain) return join(folders[root as keyof Folders], ...rest);
  throw new Error(`it holds ${quoted(name)}, which no backup does`);
}

async function unpack(file: string, folders: Folders, signal: AbortSignal): Promise<Totals> {
  const totals: Totals = { files: 0, bytes: 0 };
  let isLabelled = false;
  // gzip's checksum covers every byte, and is checked at the very end.
  for await (const entry of tarEntries(gunzip(streamFrom(createReadStream(file, { signal }))))) {
    if (isLabelled) {
      const location = locationOf(entry, folders);
      mkdirSync(dirname(location), { recursive: true });
      const mode = entry.header.name.startsWith("state/") ? 0o600 : 0o644;
      await writeFile(location, entry.body, { mode, flag: "wx", signal });
      totals.files++;
      totals.bytes += entry.header.size;
    } else await checkLabel(entry);
    isLabelled = true;
  }
  if (!isLabelled) throw new Error("it is empty");
  if (!existsSync(stateFolderAt(folders.state).database)) throw new Error("it has no state.db");
  return totals;
}

/** Returns the folder with what was there, if anything was. */
function putInPlace(drafts: Folders, folders: Folders, part: keyof Folders): string | undefined {
  const folder = folders[part];
  const [earlier, restored] = [contentsOf(folders, part), contentsOf(drafts, part)];
  const day = new Date().toISOString().slice(0, 10);
  const aside = earlier.length > 0 ? mkdtempSync(join(folder, `${SET_ASIDE_PREFIX}${day}-`)) : undefined;
  if (aside) hideFromGit({ folder: aside });
  // One name at a time, since a running server makes a missing folder anew.
  for (const name of union(earlier, restored)) {
    if (aside && existsSync(join(folder, name))) renameSync(join(folder, name), join(aside, name));
    if (restored.includes(name)) renameSync(join(drafts[part], name), join(folder, name));
  }
  return aside;
}

/** Nothing is put in place until the whole backup has been read and found sound. */
export async function restoreBackup(file: string, options: RestoreOptions, signal: AbortSignal): Promise<Restored> {
  if (!existsSync(file)) throw new RegistryError("not-found", `${file} does not exist. Check the path.`);
  const folders = foldersOf(options);
  requireNoStateElsewhere(options, folders);
  if (pathWithin(folders.state, folders.data) !== undefined) {
    throw new RegistryError(
      "invalid-input",
      `The data folder is inside the state folder, ${folders.state}, which a restore replaces. Restore into other folders.`,
    );
  }
  if (!options.replace) requireEmpty(folders);
  mkdirSync(folders.data, { recursive: true });
  const target = openStateFolder(folders.state);
  hideFromGit(target);
  // Inside each, since either may be a mount of its own.
  using data = temporaryFolder(join(folders.data, DRAFT_PREFIX));
  using state = temporaryFolder(join(folders.state, DRAFT_PREFIX));
  const drafts = { data: data.path, state: state.path };
  const totals = await unpack(file, drafts, signal).catch((error: unknown) => {
    if (error instanceof RegistryError || signal.aborted || "syscall" in Object(error)) throw error;
    throw new RegistryError("invalid-file", `${file} is not a whole backup: ${messageOf(error)}. Use another.`);
  });
  using _backupLock = await takeBackupLock(target.folder, signal);
  // Nothing is revoked from here on, and a running server opens the database only once all is in place.
  using _stateLock = await takeProcessLock(target.lock, { signal });
  if (!options.replace) requireEmpty(folders);
  const kept = await keepRestrictions(folders, stateFolderAt(drafts.state));
  const knewDecisions = await keepDecisions(folders, drafts, kept.madePrivate);
  const setAside = PARTS.flatMap((part) => putInPlace(drafts, folders, part) ?? []);
  return { ...totals, ...kept, knewDecisions, setAside };
}
