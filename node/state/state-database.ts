import { readFileSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { messageOf, RegistryError, unlessThrown } from "../../registry/domain/errors.ts";
import { SECOND, sleep } from "../../registry/domain/time.ts";
import type { Log } from "../../registry/ports/runtime.ts";
import { giveToFolderOwner, stampOf, statOf } from "../../registry/storage/node/fs-helpers.ts";
import { takeProcessLock } from "../../registry/storage/node/process-lock.ts";
import { isCorruption, openSqlite, type SqliteDriver } from "../../registry/storage/node/sqlite.ts";
import type { StateFolder } from "../../registry/storage/node/state-folder.ts";
import { type SqlDriver, selectValue, sql } from "../../registry/storage/sql/driver.ts";
import { migrate } from "../../registry/storage/sql/migrations.ts";
import { STATE_MIGRATIONS } from "../../registry/storage/sql/state-migrations.ts";

const TICK = SECOND / 4;
/** In milliseconds. Statements this close together share one look at the file. */
const LOOK_EVERY = 1;
/** After a pause, so many writes each empty the log at once. The rest leave that to the next pause. */
const EAGER_CHECKPOINTS = 3;

/** What is checked whenever the database is opened, under the state's lock. Each may refuse by throwing. */
export interface OpeningChecks {
  beforeCreating(): void;
  afterOpening(connection: SqlDriver): Promise<void>;
  /** Whatever else must be checked again when it changes. */
  stamp(): string;
}

/** Always the file that is at the database's path now, also after it was replaced, overwritten or deleted. */
export interface StateDatabase extends SqliteDriver {
  /** Works under the state's lock. The work must use only the connection that it is given. */
  exclusively<T>(work: (connection: SqlDriver) => Promise<T>): Promise<T>;
}

/** Empty while the log has no index, which is so when no process has the database open. */
function logIdentityOf({ database }: StateFolder): string {
  const stats = statOf(`${database}-shm`);
  return stats ? `${stats.ino}:${stats.birthtimeMs}` : "";
}

/** SQLite finds its write-ahead log by name, and would apply that of a replaced database to the new one. */
function removeForeignLog(state: StateFolder): void {
  const [log, inode] = unlessThrown(() => readFileSync(state.logOwner, "utf8"))?.split(" ") ?? [];
  const stats = statOf(state.database);
  if (stats?.size && (log !== logIdentityOf(state) || Number(inode) === stats.ino)) return;
  for (const suffix of ["-wal", "-shm"]) rmSync(state.database + suffix, { force: true });
}

function noteLogOwner(state: StateFolder): void {
  // On a full disk the database can still be read.
  unlessThrown(() => {
    writeFileSync(state.logOwner, `${logIdentityOf(state)} ${statOf(state.database)?.ino}`);
    giveToFolderOwner(state.logOwner);
  });
}

/** Opens and migrates the database. The caller holds the state's lock. */
export async function connect(
  state: StateFolder,
  checks?: OpeningChecks,
  onCommit?: () => void,
): Promise<SqliteDriver> {
  const isEmpty = !statOf(state.database)?.size;
  if (isEmpty) checks?.beforeCreating();
  removeForeignLog(state);
  const connection = openSqlite(state.database, { durable: true, onCommit });
  try {
    if (!isEmpty && !(await selectValue(connection, sql`SELECT count(*) FROM sqlite_master`))) checks?.beforeCreating();
    await migrate(connection, STATE_MIGRATIONS);
    noteLogOwner(state);
    await checks?.afterOpening(connection);
    return connection;
  } catch (error) {
    connection.close();
    if (!isCorruption(error)) throw error;
    throw new RegistryError(
      "invalid-file",
      `${state.database} is damaged. Bring back a backup with \`restore --replace\`, or move it away to start a new one. Either way, what is private stays so.`,
    );
  }
}

export async function openStateDatabase(state: StateFolder, log: Log, checks?: OpeningChecks): Promise<StateDatabase> {
  let connection: SqliteDriver | undefined;
  let reopening: Promise<SqlDriver> | undefined;
  let [stamp, logStamp, lastFailure] = ["", "", ""];
  let [lookedAt, commits] = [0, 0];
  let isClosed = false;

  const stampAt = (file: string): string => unlessThrown(() => stampOf(statOf(file) as Stats)) ?? "";
  const currentStamp = (): string => stampAt(state.database) + (checks?.stamp() ?? "");

  async function exclusively<T>(work: (connection: SqlDriver) => Promise<T>): Promise<T> {
    using _lock = await takeProcessLock(state.lock);
    if (isClosed) throw new Error("The state is closed.");
    // Another process's checkpoint looks the same as an overwritten file, and opening again is cheap.
    if (!connection || currentStamp() !== stamp) {
      connection?.close();
      connection = undefined;
      connection = await connect(state, checks, onCommit);
      stamp = currentStamp();
    }
    return await work(connection);
  }

  async function reopen(): Promise<SqlDriver> {
    try {
      // Whoever removed the file may be about to put another in its place.
      if (!statOf(state.database)?.size) await sleep(TICK);
      const opened = await exclusively(async (current) => current);
      lastFailure = "";
      return opened;
    } catch (error) {
      if (!isClosed && messageOf(error) !== lastFailure)
        log.error(`The state in ${state.folder} has changed, and cannot be used: ${messageOf(error)}`);
      lastFailure = messageOf(error);
      throw new RegistryError("not-ready", "The registry's state cannot be opened. Its log says why.");
    } finally {
      reopening = undefined;
    }
  }

  function isCurrent(): boolean {
    const now = performance.now();
    if (now - lookedAt < LOOK_EVERY) return true;
    if (currentStamp() !== stamp) return false;
    lookedAt = now;
    return true;
  }

  function run<T>(work: (connection: SqlDriver) => T | Promise<T>): T | Promise<T> {
    const used = connection;
    if (!used || !isCurrent()) {
      reopening ??= Promise.resolve().then(reopen);
      return reopening.then(() => run(work));
    }
    const result = work(used);
    if (!(result instanceof Promise)) return result;
    // A statement that waited for a lock has not run if its connection was closed meanwhile.
    return result.catch((error: unknown) => (used === connection || isClosed ? Promise.reject(error) : run(work)));
  }

  /** Leaves the file whole without its log, so that a file copied over it is not mixed with the log. */
  function checkpoint(): void {
    // A failed checkpoint loses nothing.
    unlessThrown(() => {
      if (!connection || !statOf(`${state.database}-wal`)?.size || currentStamp() !== stamp) return;
      connection.checkpoint();
      stamp = currentStamp();
    });
  }

  function onCommit(): void {
    if (++commits <= EAGER_CHECKPOINTS) checkpoint();
  }

  function checkpointInPause(): void {
    const earlier = logStamp;
    logStamp = stampAt(`${state.database}-wal`);
    if (logStamp !== earlier) return;
    checkpoint();
    commits = 0;
  }

  await exclusively(async () => undefined);
  const timer = setInterval(checkpointInPause, TICK).unref();
  return {
    query: (statement) => run((current) => current.query(statement)),
    batch: (statements) => run((current) => current.batch(statements)),
    batchWithAnswer: (statements) => run((current) => current.batchWithAnswer(statements)),
    exclusively,
    checkpoint,
    close() {
      isClosed = true;
      clearInterval(timer);
      checkpoint();
      connection?.close();
    },
  };
}
