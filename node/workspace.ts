import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { Privacy } from "../registry/auth/privacy.ts";
import { publicTreeView } from "../registry/auth/public-tree.ts";
import { RegistryError, unlessThrown } from "../registry/domain/errors.ts";
import type { AccessStore } from "../registry/ports/access-store.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { createFileBlobs } from "../registry/storage/node/file-blobs.ts";
import { createFileTree, type FileTree, type RootFolders } from "../registry/storage/node/file-tree.ts";
import { nodeHasher } from "../registry/storage/node/hasher.ts";
import type { StateFolder } from "../registry/storage/node/state-folder.ts";
import { createSqlAuditLog } from "../registry/storage/sql/sql-audit-log.ts";
import { createSqlCrawlStore } from "../registry/storage/sql/sql-crawl-store.ts";
import { createSqlDamageStore } from "../registry/storage/sql/sql-damage-store.ts";
import { createSqlDownloadStore } from "../registry/storage/sql/sql-download-store.ts";
import { createSqlKeepStore } from "../registry/storage/sql/sql-keep-store.ts";
import { createSqlOutbox } from "../registry/storage/sql/sql-outbox.ts";
import { createSqlReferenceStore } from "../registry/storage/sql/sql-reference-store.ts";
import { createSqlRememberedVersions } from "../registry/storage/sql/sql-remembered-versions.ts";
import { withWriteHook } from "../registry/tree/edit-tree.ts";
import { adoptEarlierVersions } from "../registry/tree/losses.ts";
import { output } from "./output.ts";
import { foldersOf, isFolder } from "./paths.ts";
import { type OpenState, openState, type StateOptions } from "./state/open-state.ts";
import type { StateDatabase } from "./state/state-database.ts";
import { requireNoStateElsewhere } from "./state/state-notes.ts";

/** A data folder with its state, and the Node adapters over them. */
export interface Workspace extends Disposable {
  dataFolder: string;
  state: StateFolder;
  /** The state's database. */
  database: StateDatabase;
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

export interface WorkspaceOptions extends LocalOptions, Partial<Pick<Ports, "clock" | "log">> {
  roots?: RootFolders;
  /** Makes the data folder if it is missing. */
  create?: boolean;
  /** As `serve --private`. */
  private?: boolean;
  onLoss?: StateOptions["onLoss"];
}

export function requireFolder(folder: string): void {
  if (isFolder(folder)) return;
  throw new RegistryError(
    "not-found",
    `The data folder ${folder} does not exist. Create it, or name another with --data.`,
  );
}

export async function openWorkspace(options: WorkspaceOptions): Promise<Workspace> {
  const folders = foldersOf(options);
  const { clock = Date, log = output, private: closes, onLoss } = options;
  if (options.create) mkdirSync(folders.data, { recursive: true });
  requireFolder(folders.data);
  requireNoStateElsewhere(options, folders);
  const opened = await openState(folders, { clock, log, closes, onLoss });
  return workspaceOver(folders.data, opened, { clock, log, roots: options.roots });
}

export async function workspaceOver(
  dataFolder: string,
  { state, database, accessStore }: OpenState,
  { clock, log, roots }: Pick<Ports, "clock" | "log"> & { roots?: RootFolders },
): Promise<Workspace> {
  const privacy = new Privacy({ store: accessStore, clock });
  const storedFiles = createFileTree(dataFolder, roots);
  const files = publicTreeView(storedFiles, privacy);
  // If the marker cannot be written, a server finds the change at its next routine scan.
  const afterWrite = (): void => unlessThrown(() => writeFileSync(state.changeMarker, randomUUID()));
  const ports: Ports = {
    tree: withWriteHook(files, afterWrite),
    blobs: createFileBlobs(state.blobs),
    auditLog: createSqlAuditLog(database),
    outbox: createSqlOutbox(database),
    references: createSqlReferenceStore(database),
    remembered: createSqlRememberedVersions(database),
    crawlStore: createSqlCrawlStore(database),
    damage: createSqlDamageStore(database),
    keepStore: createSqlKeepStore(database),
    downloads: createSqlDownloadStore(database),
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
