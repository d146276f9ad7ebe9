import { readFileSync } from "node:fs";
import { decodeText, readAll, streamFrom } from "../registry/domain/bytes.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { streamFile } from "../registry/storage/node/stream-file.ts";

/** The message leaves out the path, in case a secret was given in its place. */
function unreadable(what: string, error: unknown): RegistryError {
  if (error instanceof RegistryError) return error;
  const { code } = error as NodeJS.ErrnoException;
  return new RegistryError("not-found", `${what} cannot be read (${code}). Check its path and permissions.`);
}

export function readTextFile(path: string, what: string): string {
  try {
    return decodeText(readFileSync(path), what);
  } catch (error) {
    throw unreadable(what, error);
  }
}

/** Reads a file that a user names, or standard input for `-`. */
export async function readInput(path: string, limit: number, what: string): Promise<Uint8Array> {
  try {
    return await readAll(path === "-" ? streamFrom(process.stdin) : streamFile(path), limit, what);
  } catch (error) {
    throw unreadable(what, error);
  }
}
