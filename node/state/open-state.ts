import { existsSync } from "node:fs";
import { join } from "node:path";
import { accessEvent } from "../../registry/auth/access-ports.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { AccessStore } from "../../registry/ports/access-store.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import {
  hideFromGit,
  openStateFolder,
  type StateFolder,
  stateFolderAt,
} from "../../registry/storage/node/state-folder.ts";
import type { SqlDriver } from "../../registry/storage/sql/driver.ts";
import { createSqlAccessStore } from "../../registry/storage/sql/sql-access-store.ts";
import type { Folders } from "../paths.ts";
import { enforce, type RecordChange, recordingStore, updatedFrom } from "./restrictions.ts";
import { noRestrictions, type Restrictions, readRestrictions, writeRestrictions } from "./restrictions-file.ts";
import { openStateDatabase, type StateDatabase } from "./state-database.ts";
import { isStricter, notesIn, ownNotes, type StateNote, writeNote } from "./state-notes.ts";

export interface OpenState {
  state: StateFolder;
  database: StateDatabase;
  accessStore: AccessStore;
}

export interface StateOptions extends Pick<Ports, "clock" | "log"> {
  /** Closes the registry, as `serve --private` does. */
  closes?: boolean;
  /** Is told of a loss, which then closes the registry where it would be refused. */
  onLoss?(loss: string): void;
}

const WAYS_ON =
  "Nothing is served or changed, since it is unknown what must stay private. Bring back a backup with `restore --replace`, or go on without one, as a closed registry, with `recover`.";

function lossBy({ state, closed }: StateNote, folders: Folders): string {
  const was = `${folders.data} belongs to a registry that ${closed ? "is closed" : "has private packages or namespaces"}`;
  return state === folders.state
    ? `${was}, and its state in ${state} is lost or older.`
    : `${was}, and whose state is ${state}. If that still exists, name it with --state.`;
}

/** Each of these is made after the database. */
function wasUsed({ folder, index, privateFolder }: StateFolder): boolean {
  return [join(folder, ".gitignore"), index, join(privateFolder, "state.db")].some((file) => existsSync(file));
}

/** Opens a registry's state, which is never less private than it is known to have been. */
export async function openState(folders: Folders, options: StateOptions): Promise<OpenState> {
  const { clock, log, closes = false, onLoss } = options;
  const state = stateFolderAt(folders.state);
  let [wasOpened, mustClose] = [false, false];

  function lost(loss: string): void {
    if (!onLoss) throw new RegistryError("conflict", `${loss} ${WAYS_ON}`);
    onLoss(loss);
    mustClose = true;
  }

  function checkNotes(notes: StateNote[], restrictions: Restrictions): void {
    const note = notes.find((it) => isStricter(it, { ...restrictions, closed: restrictions.closed || closes }));
    if (note) lost(lossBy(note, folders));
  }

  function beforeCreating(): void {
    if (readRestrictions(state.restrictions)) {
      log.error(
        `${state.database} was lost, and with it the tokens, the trust rules and the audit log. What was private stays so. \`restore --replace\` brings back a backup.`,
      );
    } else if (wasOpened || wasUsed(state)) lost(`${state.database} is lost.`);
  }

  /** The note goes first, so that a crash never leaves it stricter than the state. */
  async function save(store: AccessStore, restrictions: Restrictions): Promise<void> {
    const current = await updatedFrom({ store, clock }, restrictions);
    await writeNote(folders, current);
    await writeRestrictions(state.restrictions, current);
  }

  async function afterOpening(connection: SqlDriver): Promise<void> {
    const store = createSqlAccessStore(connection);
    const stored = readRestrictions(state.restrictions);
    const known = stored ?? noRestrictions();
    await enforce({ store, clock }, known);
    const hasPrivateTree = existsSync(state.privateTree);
    if (known.hasPrivateTree && !hasPrivateTree) lost(`${state.privateTree}, with the private packages, is lost.`);
    const restrictions = { ...(await updatedFrom({ store, clock }, known)), hasPrivateTree };
    checkNotes(stored ? ownNotes(folders, stored.id) : notesIn(folders.data), restrictions);
    if (mustClose || (closes && !restrictions.closed))
      await store.setClosed(
        true,
        accessEvent({ clock }, "registry", "registry-closed", closes ? "--private" : "recover"),
      );
    await save(store, restrictions);
    hideFromGit(state);
    [wasOpened, mustClose] = [true, false];
  }

  // A mistaken --state must not leave a new folder behind.
  if (!existsSync(state.folder) && !onLoss) checkNotes(notesIn(folders.data), noRestrictions());
  openStateFolder(state.folder);
  const stamp = (): string => String(existsSync(state.privateTree));
  const database = await openStateDatabase(state, log, { beforeCreating, afterOpening, stamp });

  const record: RecordChange = (change) =>
    database.exclusively(async (connection) => {
      const store = createSqlAccessStore(connection);
      const restrictions = readRestrictions(state.restrictions) ?? noRestrictions();
      await enforce({ store, clock }, restrictions);
      const result = await change(store, restrictions);
      await save(store, { ...restrictions, hasPrivateTree: existsSync(state.privateTree) });
      return result;
    });
  return { state, database, accessStore: recordingStore(createSqlAccessStore(database), record) };
}

/** The private partition's state decides nothing about access, so a lost one is simply started again. */
export async function openPrivateState(folder: string, log: Ports["log"]): Promise<OpenState> {
  const state = openStateFolder(folder);
  const database = await openStateDatabase(state, log);
  hideFromGit(state);
  return { state, database, accessStore: createSqlAccessStore(database) };
}
