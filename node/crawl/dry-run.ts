import { LRUCache } from "lru-cache";
import { MIB } from "../../registry/domain/limits.ts";
import { NO_OUTBOX } from "../../registry/ports/outbox.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import type { Log, LogFields } from "../../registry/ports/runtime.ts";
import { listAll, type TreeContent } from "../../registry/ports/tree.ts";

const nothing = async (): Promise<void> => undefined;

export function dryRunLog(log: Log): Log {
  const say = (level: "info" | "warn") => (message: string, fields?: LogFields) =>
    log[level](`(dry run) ${message}`, { ...fields, dry_run: true });
  return { info: say("info"), warn: say("warn"), error: (message, fields) => log.error(message, fields) };
}

/** The same ports, with writes kept in memory and then forgotten. */
export function dryRunPorts(ports: Ports): Ports {
  const written = new Map<string, TreeContent>();
  // A sweep comes back to a file that it has changed only within that package's visit.
  const changed = new LRUCache<string, TreeContent>({
    maxSize: 64 * MIB,
    sizeCalculation: ({ bytes }) => bytes.length,
  });
  return {
    ...ports,
    log: dryRunLog(ports.log),
    auditLog: { ...ports.auditLog, append: nothing },
    outbox: NO_OUTBOX,
    crawlStore: {
      ...ports.crawlStore,
      put: nothing,
      markChecked: nothing,
      forget: nothing,
      recordSweep: nothing,
      reportProblem: async () => true,
      clearProblem: nothing,
    },
    keepStore: { ...ports.keepStore, addUsage: nothing },
    blobs: { ...ports.blobs, stage: async (content) => ({ ...(await ports.blobs.stage(content)), keep: nothing }) },
    tree: {
      async *list(prefix) {
        const entries = new Map((await listAll(ports.tree, prefix)).map((entry) => [entry.path, entry]));
        for (const [path, { stamp }] of written) if (path.startsWith(prefix)) entries.set(path, { path, stamp });
        yield [...entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
      },
      read: async (path) => written.get(path) ?? changed.get(path) ?? ports.tree.read(path),
      async write(path, bytes) {
        const isNew = written.has(path) || !(await ports.tree.read(path));
        (isNew ? written : changed).set(path, { bytes, stamp: "dry-run" });
        return true;
      },
    },
  };
}
