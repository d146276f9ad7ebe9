import { createWriteStream, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { createTarPacker, type TarPackController } from "modern-tar";
import { encodeText } from "../../registry/domain/bytes.ts";
import { COPIED_ROOTS } from "../../registry/domain/copied-paths.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { filesBelow } from "../../registry/storage/node/folder-files.ts";
import { isMissing } from "../../registry/storage/node/fs-helpers.ts";
import { openSqlite } from "../../registry/storage/node/sqlite.ts";
import { FORMAT, LABEL, type Totals } from "./format.ts";

const LOCK = /(^|\/)\.[^/]*\.lock$/;
/** Derived or temporary. Anything else in the state folder is saved, whichever feature put it there. */
const NOT_SAVED = [
  LOCK,
  /^(private\/)?((export-)?index\.db(-draft-.*)?|search\.db|tree-changed)$/,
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
function* sourcesOf(data: string, state: string, scratch: string): Generator<Source> {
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
      database.query({ sql: "VACUUM INTO ?", params: [snapshot] });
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

/** Returns the size, or nothing if the file has gone. Files are replaced by renaming, so an open one stays whole. */
async function addFile(tar: TarPackController, { name, location }: Source): Promise<number | undefined> {
  const file = await open(location).catch((error: unknown) => {
    if (!isMissing(error)) throw error;
  });
  if (!file) return undefined;
  try {
    const { size, mtime, mode } = await file.stat();
    const entry = tar.add({ name, size, mtime, mode: name.startsWith("state/") ? 0o600 : mode & 0o777 }).getWriter();
    for (let left = size; left > 0; ) {
      const { buffer, bytesRead } = await file.read(new Uint8Array(Math.min(left, MIB)));
      if (bytesRead === 0) throw new Error(`${location} shrank while it was read. Run the command again.`);
      await entry.write(buffer.subarray(0, bytesRead));
      left -= bytesRead;
    }
    await entry.close();
    return size;
  } finally {
    await file.close();
  }
}

/** The file appears only when it is complete, and only its owner can read it. */
export async function writeBackup(data: string, state: string, file: string, signal: AbortSignal): Promise<Totals> {
  const scratch = mkdtempSync(join(dirname(file), `.${basename(file)}-`));
  const totals: Totals = { files: 0, bytes: 0 };
  const { readable, controller: tar } = createTarPacker();
  const gzip = createGzip({ level: 1 });

  async function fill(): Promise<void> {
    const label = encodeText(`${JSON.stringify({ format: FORMAT, utc_time: new Date().toISOString() })}\n`);
    await new Blob([label]).stream().pipeTo(tar.add({ name: LABEL, size: label.length }));
    for (const source of sourcesOf(data, state, scratch)) {
      signal.throwIfAborted();
      const size = await addFile(tar, source);
      totals.files += Number(size !== undefined);
      totals.bytes += size ?? 0;
    }
    tar.finalize();
  }

  try {
    const draft = join(scratch, "draft");
    const written = pipeline(readable, gzip, createWriteStream(draft, { mode: 0o600, flush: true }), { signal });
    await Promise.all([written, fill()]);
    renameSync(draft, file);
    return totals;
  } finally {
    gzip.destroy();
    rmSync(scratch, { recursive: true, force: true });
  }
}
