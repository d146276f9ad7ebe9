import { randomUUID } from "node:crypto";
import { linkSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { SigningKeyFile } from "../../ports/signing-key-file.ts";
import { hasCode, isUnreadable, stampOf, statOf } from "./fs-helpers.ts";

export function createFileSigningKey(file: string): SigningKeyFile {
  return {
    async read() {
      const stats = statOf(file);
      try {
        return stats && { bytes: readFileSync(file), stamp: stampOf(stats) };
      } catch (error) {
        if (!isUnreadable(error)) throw error;
        return stats && { bytes: new Uint8Array(), stamp: stampOf(stats) };
      }
    },
    async write(armoredKey, replaces) {
      const draft = `${file}.${randomUUID()}`;
      try {
        writeFileSync(draft, armoredKey, { mode: 0o600, flush: true });
        const current = statOf(file);
        if ((current && stampOf(current)) !== replaces?.stamp) return false;
        if (replaces) renameSync(file, `${file}.damaged.${Date.now()}`);
        linkSync(draft, file);
        return true;
      } catch (error) {
        if (hasCode(error, "EEXIST")) return false;
        throw error;
      } finally {
        rmSync(draft, { force: true });
      }
    },
  };
}
