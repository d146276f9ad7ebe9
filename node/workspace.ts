import { randomUUID } from "node:crypto";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { RegistryError } from "../registry/domain/errors.ts";
import type { Ports } from "../registry/ports/ports.ts";
import type { Tree } from "../registry/ports/tree.ts";
import { createFileBlobs } from "../registry/storage/node/file-blobs.ts";
import { createFileTree, type FileTree, type RootFolders } from "../registry/storage/node/file-tree.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "../registry/storage/node/sqlite.ts";
import { openStateFolder, type StateFolder } from "../registry/storage/node/state-folder.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { createSqlAuditLog } from "../registry/storage/sql/sql-audit-log.ts";
import { createSqlCrawlStore } from "../registry/storage/sql/sql-crawl-store.ts";
import { STATE_MIGRATIONS } from "../registry/storage/sql/state-migrations.ts";
import { output } from "./output.ts";

/** A data folder with its state, and the Node adapters over them. */
export interface Workspace {
  dataFolder: string;
  state: StateFolder;
  /** The state's database. */
  database: SqliteDriver;
  /** The tree without the hook on its writes. */
  files: FileTree;
  ports: Ports;
  /** Replaceable, for a server that indexes its own writes at once. */
  afterWrite(path: string): void | Promise<void>;
  close(): void;
}

export interface LocalOptions {
  data: string;
  state?: string;
}

export interface GitHubOptions extends LocalOptions {
  keepArchives?: boolean;
  githubTimeout?: number;
}

export interface WorkspaceOptions extends LocalOptions {
  roots?: RootFolders;
  /** Makes the data folder if it is missing. */
  create?: boolean;
}

export function requireFolder(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new RegistryError(
    "not-found",
    `The data folder ${folder} does not exist. Create it, or name another with --data.`,
  );
}

async function openDatabase(file: string): Promise<SqliteDriver> {
  try {
    const database = openSqlite(file, { durable: true });
    await migrate(database, STATE_MIGRATIONS);
    return database;
  } catch (error) {
    if (!isCorruption(error)) throw error;
    throw new RegistryError(
      "invalid-file",
      `${file} is damaged. Restore it from a backup, or move it away to start a new one.`,
    );
  }
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const dataFolder = resolve(options.data);
  if (options.create) mkdirSync(dataFolder, { recursive: true });
  requireFolder(dataFolder);
  const state = openStateFolder(resolve(options.state ?? join(dataFolder, ".registry")));
  const database = await openDatabase(state.database);
  const files = createFileTree(dataFolder, options.roots);
  const tree: Tree = {
    ...files,
    async write(path, bytes, expectedStamp) {
      const written = await files.write(path, bytes, expectedStamp);
      if (written) await workspace.afterWrite(path);
      return written;
    },
  };
  const workspace: Workspace = {
    dataFolder,
    state,
    database,
    files,
    ports: {
      tree,
      blobs: createFileBlobs(state.blobs),
      auditLog: createSqlAuditLog(database),
      crawlStore: createSqlCrawlStore(database),
      hasher: nodeHasher,
      clock: Date,
      log: output,
    },
    afterWrite: () => writeFileSync(state.changeMarker, randomUUID()),
    close: database.close,
  };
  return workspace;
}

export async function inWorkspace<T>(
  options: WorkspaceOptions,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const workspace = await openWorkspace(options);
  try {
    return await work(workspace);
  } finally {
    workspace.close();
  }
}

/** Who the audit log names for a command. */
export function commandActor(): string {
  try {
    return `cli:${process.env.SUDO_USER ?? userInfo().username}`;
  } catch {
    // A container may run as a user with no name.
    return "cli";
  }
}
