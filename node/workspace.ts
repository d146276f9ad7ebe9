import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import type { KeepOptions } from "../crawler/settings.ts";
import { Privacy } from "../registry/auth/privacy.ts";
import { publicTreeView } from "../registry/auth/public-tree.ts";
import { RegistryError, unlessThrown } from "../registry/domain/errors.ts";
import type { AccessStore } from "../registry/ports/access-store.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { createFileBlobs } from "../registry/storage/node/file-blobs.ts";
import { createFileTree, type FileTree, type RootFolders } from "../registry/storage/node/file-tree.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "../registry/storage/node/sqlite.ts";
import { openStateFolder, type StateFolder } from "../registry/storage/node/state-folder.ts";
import { migrate } from "../registry/storage/sql/migrations.ts";
import { createSqlAccessStore } from "../registry/storage/sql/sql-access-store.ts";
import { createSqlAuditLog } from "../registry/storage/sql/sql-audit-log.ts";
import { createSqlCrawlStore } from "../registry/storage/sql/sql-crawl-store.ts";
import { createSqlDamageStore } from "../registry/storage/sql/sql-damage-store.ts";
import { createSqlKeepStore } from "../registry/storage/sql/sql-keep-store.ts";
import { createSqlOutbox } from "../registry/storage/sql/sql-outbox.ts";
import { createSqlRememberedVersions } from "../registry/storage/sql/sql-remembered-versions.ts";
import { STATE_MIGRATIONS } from "../registry/storage/sql/state-migrations.ts";
import { withWriteHook } from "../registry/tree/edit-tree.ts";
import { adoptEarlierVersions } from "../registry/tree/losses.ts";
import { output } from "./output.ts";
import { foldersOf, isFolder } from "./paths.ts";

/** A data folder with its state, and the Node adapters over them. */
export interface Workspace extends Disposable {
  dataFolder: string;
  state: StateFolder;
  /** The state's database. */
  database: SqliteDriver;
  accessStore: AccessStore;
  privacy: Privacy;
  /** All that the data folder holds, also under a private namespace's name. */
  storedFiles: FileTree;
  /** The tree without the hook on its writes. */
  files: FileTree;
  ports: Ports;
  /** Tells a running server to look at the tree. A write through `ports` does that by itself. */
  afterWrite(): void;
}

export interface LocalOptions {
  data: string;
  state?: string;
}

export interface GitHubOptions extends LocalOptions, KeepOptions {
  githubTimeout?: number;
}

export interface WorkspaceOptions extends LocalOptions, Partial<Pick<Ports, "clock" | "log">> {
  roots?: RootFolders;
  /** Makes the data folder if it is missing. */
  create?: boolean;
}

export function requireFolder(folder: string): void {
  if (isFolder(folder)) return;
  throw new RegistryError(
    "not-found",
    `The data folder ${folder} does not exist. Create it, or name another with --data.`,
  );
}

async function openDatabase(file: string): Promise<SqliteDriver> {
  const database = openSqlite(file, { durable: true });
  try {
    await migrate(database, STATE_MIGRATIONS);
    return database;
  } catch (error) {
    database.close();
    if (!isCorruption(error)) throw error;
    throw new RegistryError(
      "invalid-file",
      `${file} is damaged. Restore it from a backup, or move it away to start a new one.`,
    );
  }
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const { data: dataFolder, state: stateFolder } = foldersOf(options);
  if (options.create) mkdirSync(dataFolder, { recursive: true });
  requireFolder(dataFolder);
  const state = openStateFolder(stateFolder);
  const database = await openDatabase(state.database);
  const { clock = Date, log = output } = options;
  const accessStore = createSqlAccessStore(database);
  const privacy = new Privacy({ store: accessStore, clock });
  const storedFiles = createFileTree(dataFolder, options.roots);
  const files = publicTreeView(storedFiles, privacy);
  // If the marker cannot be written, a server finds the change at its next routine scan.
  const afterWrite = (): void => unlessThrown(() => writeFileSync(state.changeMarker, randomUUID()));
  const ports: Ports = {
    tree: withWriteHook(files, afterWrite),
    blobs: createFileBlobs(state.blobs),
    auditLog: createSqlAuditLog(database),
    outbox: createSqlOutbox(database),
    remembered: createSqlRememberedVersions(database),
    crawlStore: createSqlCrawlStore(database),
    damage: createSqlDamageStore(database),
    keepStore: createSqlKeepStore(database),
    hasher: nodeHasher,
    clock,
    log,
  };
  await adoptEarlierVersions(ports);
  return {
    dataFolder,
    state,
    database,
    accessStore,
    privacy,
    storedFiles,
    files,
    ports,
    afterWrite,
    [Symbol.dispose]: database.close,
  };
}

/** Who the audit log names for a command. */
export function commandActor(): string {
  // A container may run as a user with no name.
  return unlessThrown(() => `cli:${process.env.SUDO_USER ?? userInfo().username}`) ?? "cli";
}
