import { createWriteStream, existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { encodeText, streamFrom } from "../../registry/domain/bytes.ts";
import { COPIED_ROOTS } from "../../registry/domain/copied-paths.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { type TarFile, tarFileOf, tarStream } from "../../registry/domain/tar.ts";
import { filesBelow } from "../../registry/storage/node/folder-files.ts";
import { ignoreMissing, statOf } from "../../registry/storage/node/fs-helpers.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { stateFolderAt } from "../../registry/storage/node/state-folder.ts";
import { sql } from "../../registry/storage/sql/driver.ts";
import { type Folders, outputFile, temporaryFolder } from "../paths.ts";
import { readRestrictions } from "../state/restrictions-file.ts";
import { requireFolder } from "../workspace.ts";
import { takeBackupLock } from "./backup-lock.ts";
import { DRAFT_PREFIX, FORMAT, LABEL, SET_ASIDE_PREFIX, type Totals } from "./format.ts";

const LOCK = /(^|\/)\.[^/]*\.lock$/;
/** Derived or temporary. Anything else in the state folder is saved, whichever feature put it there. */
const NOT_SAVED = [
  LOCK,
  /^(private\/)?((export-)?index\.db(-draft-.*)?|search\.db|tree-changed|wal-owner)$/,
  new RegExp(`^(${DRAFT_PREFIX}|${SET_ASIDE_PREFIX})`),
  /\.db-(wal|shm|journal)$/,
  /(^|\/)staging\/[0-9a-f-]{36}$/,
  /^(private\/)?(upload-parts|uploads)\//,
];
/** Deeper folders hold trees, whose files may have any name. */
const isDatabase = (path: string): boolean => /^(private\/)?[^/]+\.db$/.test(path);
const isStoredByHash = (path: string): boolean => /\/sha256\/[0-9a-f]{2}\/[0-9a-f]{64}$/.test(path);

interface Source {
  name: string;
  location: string;
}

/**
 * The files in an order that suits a live server. Each names only what was complete before it was written,
 * so databases come first, then trees, and last the files stored by hash, which are listed only then.
 */
async function* sourcesOf(data: string, state: string, scratch: string): AsyncGenerator<Source> {
  function* inState(matches: (path: string) => boolean): Generator<Source> {
    for (const path of filesBelow(state, readdirSync(state))) {
      const location = join(state, path);
      const isSaved = matches(path) && !NOT_SAVED.some((rule) => rule.test(path)) && !location.startsWith(scratch);
      if (isSaved) yield { name: `state/${path}`, location };
    }
  }
  for (const { name, location } of inState(isDatabase)) {
    const snapshot = join(scratch, "snapshot");
    const database = openSqlite(location, { durable: true });
    try {
      await database.query(sql`VACUUM INTO ${snapshot}`);
    } finally {
      database.close();
    }
    yield { name, location: snapshot };
    rmSync(snapshot);
  }
  for (const path of filesBelow(data, COPIED_ROOTS))
    if (!LOCK.test(path)) yield { name: `data/${path}`, location: join(data, path) };
  yield* inState((path) => !isDatabase(path) && !isStoredByHash(path));
  yield* inState(isStoredByHash);
}

async function* contentOf(file: FileHandle, size: number, location: string): AsyncGenerator<Uint8Array> {
  for (let left = size; left > 0; ) {
    const { buffer, bytesRead } = await file.read(new Uint8Array(Math.min(left, MIB)));
    if (bytesRead === 0) throw new Error(`${location} shrank while it was read. Run the command again.`);
    yield buffer.subarray(0, bytesRead);
    left -= bytesRead;
  }
}

/** A file that has gone is left out. Files are replaced by renaming, so an open one stays whole. */
async function* entriesOf(sources: AsyncIterable<Source>, totals: Totals): AsyncGenerator<TarFile> {
  yield tarFileOf(LABEL, encodeText(`${JSON.stringify({ format: FORMAT, utc_time: new Date().toISOString() })}\n`));
  for await (const { name, location } of sources) {
    await using file = await open(location).catch(ignoreMissing);
    if (!file) continue;
    const { size, mtime, mode } = await file.stat();
    const permissions = name.startsWith("state/") ? 0o600 : mode & 0o777;
    yield { name, size, mtime, mode: permissions, open: () => streamFrom(contentOf(file, size, location)) };
    totals.files++;
    totals.bytes += size;
  }
}

/** The file appears only when it is complete, and only its owner can read it. */
export async function writeBackup({ data, state }: Folders, name: string, signal: AbortSignal): Promise<Totals> {
  requireFolder(data);
  // A backup without the signing key and the tokens must not pass for a whole one.
  const { database, restrictions, privateTree } = stateFolderAt(state);
  if (!statOf(database)?.size)
    throw new RegistryError("not-found", `${state} holds no registry's state. Name the server's --data and --state.`);
  if (readRestrictions(restrictions)?.hasPrivateTree && !existsSync(privateTree))
    throw new RegistryError(
      "not-found",
      `${privateTree}, with the private packages, is lost. Restore an earlier backup.`,
    );
  const file = outputFile(name);
  using _lock = await takeBackupLock(state, signal);
  using scratch = temporaryFolder(join(dirname(file), `.${basename(file)}-`));
  const totals: Totals = { files: 0, bytes: 0 };
  const draft = join(scratch.path, "draft");
  const tar = tarStream(entriesOf(sourcesOf(data, state, scratch.path), totals));
  await pipeline(tar, createGzip({ level: 1 }), createWriteStream(draft, { mode: 0o600, flush: true }), { signal });
  renameSync(draft, file);
  return totals;
}
