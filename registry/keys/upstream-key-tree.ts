import type { KeyFile } from "../domain/keyring.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import { listAll } from "../ports/tree.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import { readOwnerKeys } from "../tree/read-tree.ts";
import type { KeyPorts, KeyTree } from "./reach.ts";

/** The state remembers nothing of an upstream's tree, and the audit log names what is in it with its host. */
export function upstreamKeyPorts(ports: EditPorts, { host, tree }: UpstreamStore): KeyPorts {
  const { auditLog, outbox, hasher, clock, log } = ports;
  const withHost = (event: AuditEvent): AuditEvent => ({ ...event, subject: `${host}/${event.subject}` });
  const add: typeof outbox.add = (changes) =>
    outbox.add(changes.map((change) => ({ ...change, events: change.events.map(withHost), remembered: [] })));
  return {
    tree,
    treeName: host,
    auditLog,
    outbox: { ...outbox, add },
    remembered: { ...ports.remembered, of: async () => [], under: async () => [] },
    hasher,
    clock,
    log,
  };
}

/** It has no index, but its key files are named by their fingerprints. */
export function upstreamKeyTree(ports: KeyPorts, fingerprint: string): KeyTree {
  async function allKeys(): ReturnType<KeyTree["allKeys"]> {
    const owners = (await listAll(ports.tree, "keys/")).flatMap(({ path }) => {
      const file = treeFileAt(path);
      return file?.kind === "key" && path.toUpperCase().includes(fingerprint) ? file.owner : [];
    });
    const files: KeyFile[] = [];
    for (const owner of new Set(owners)) files.push(...(await readOwnerKeys(ports.tree, owner)).files);
    return files;
  }
  return { ports, upstream: ports.treeName, allKeys, mayChange: async () => true, maySee: () => true };
}
