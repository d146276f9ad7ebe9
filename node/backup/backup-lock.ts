import { join } from "node:path";
import { once } from "es-toolkit";
import { takeProcessLock } from "../../registry/storage/node/process-lock.ts";
import { output } from "../output.ts";

/**
 * Keeps backups, restores and moves of a namespace apart: a backup reads one tree after the other, and would miss
 * files that move between them. It takes the public state folder. Hold it with `using`.
 */
export function takeBackupLock(stateFolder: string, signal?: AbortSignal): Promise<Disposable> {
  const onWait = once(() => output.info("Waiting for a backup, a restore or a namespace's move to end."));
  return takeProcessLock(join(stateFolder, ".backup.lock"), { deadline: Infinity, signal, onWait });
}
