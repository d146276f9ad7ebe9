import { constants } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { noop } from "es-toolkit";
import { RegistryError } from "../../registry/domain/errors.ts";
import type { LogDestination } from "./log-writer.ts";

/** Without O_NONBLOCK, a named pipe that nobody reads would hold one of Node's few threads for files. */
const APPENDING = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;
/** It names private packages and their users. */
const MODE = 0o640;
const NEWLINE = 0x0a;

/** Appends to whichever file has the path now, so a rotation needs no signal. */
export async function openLogFile(path: string): Promise<LogDestination> {
  let file: FileHandle = await open(path, APPENDING, MODE).catch(({ code }: NodeJS.ErrnoException) => {
    const remedy = "Name a file in a folder that this user may write to, or - for standard output.";
    throw new RegistryError("conflict", `The access log ${path} cannot be opened (${code}). ${remedy}`);
  });
  let isInLine = false;

  async function reopenIfRotated(): Promise<boolean> {
    const [named, opened] = await Promise.all([stat(path).catch(noop), file.stat()]);
    if (named?.ino === opened.ino && named.dev === opened.dev) return opened.isFile() && opened.size === 0;
    const old = file;
    file = await open(path, APPENDING, MODE);
    await old.close();
    return true;
  }

  return {
    async write(bytes) {
      // A full disk may have cut a line, and a new file must not start with the rest of it.
      const skipped = (await reopenIfRotated()) && isInLine ? bytes.indexOf(NEWLINE) + 1 : 0;
      const { bytesWritten } = await file.write(bytes, skipped).catch((error: NodeJS.ErrnoException) => {
        if (error.code === "EAGAIN") return { bytesWritten: 0 };
        throw error;
      });
      const taken = skipped + bytesWritten;
      if (taken > 0) isInLine = bytes[taken - 1] !== NEWLINE;
      return taken;
    },
    close: () => file.close(),
  };
}
