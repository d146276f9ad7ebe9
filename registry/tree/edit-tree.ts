import { type Address, formatAddress, type Name } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { formatJson, parseJson } from "../domain/json-file.ts";
import { type NamespaceFile, readNamespaceFile } from "../domain/namespace-file.ts";
import { type PackageChange, PackageEdit } from "../domain/package-edit.ts";
import { isoTime } from "../domain/time.ts";
import { namespacePath, packagePath, treeFileAt } from "../domain/tree-paths.ts";
import { respellFile } from "../domain/tree-spelling.ts";
import type { Ports } from "../ports/ports.ts";
import type { Tree } from "../ports/tree.ts";
import { requireReadable } from "./check-edit.ts";
import { inFile } from "./read-tree.ts";

const ATTEMPTS = 20;

export type EditPorts = Pick<Ports, "tree" | "auditLog" | "clock">;

/**
 * Reads, changes and writes a JSON file, starting over if someone else wrote in between.
 * An unchanged file is left untouched. Returns whether it was written.
 */
export async function editJsonFile(
  tree: Pick<Tree, "read" | "write">,
  path: string,
  change: (json: unknown) => unknown,
): Promise<boolean> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const content = await inFile(path, () => tree.read(path));
    const json = content && (await inFile(path, () => respellFile(treeFileAt(path), parseJson(content.bytes))));
    const before = JSON.stringify(json);
    const after = await inFile(path, () => change(json));
    if (JSON.stringify(after) === before) return false;
    const bytes = formatJson(after, content?.bytes);
    await requireReadable(path, bytes, content?.bytes);
    if (await tree.write(path, bytes, content?.stamp)) return true;
  }
  throw new RegistryError("conflict", `${path} keeps being changed by another process. Try again.`);
}

export async function recordChanges(
  ports: Pick<Ports, "auditLog" | "clock">,
  actor: string,
  subject: string,
  changes: readonly PackageChange[],
): Promise<void> {
  const time = isoTime(ports.clock.now());
  await ports.auditLog.append(changes.map((change) => ({ time, actor, subject, ...change })));
}

/** The one way to change a package. It returns what changed, which also goes to the audit log. */
export async function editPackage(
  ports: EditPorts,
  address: Address,
  { actor, create = false }: { actor: string; create?: boolean },
  change: (edit: PackageEdit) => void,
): Promise<PackageChange[]> {
  let changes: PackageChange[] = [];
  await editJsonFile(ports.tree, packagePath(address), (json) => {
    if (json === undefined && !create) {
      throw new RegistryError("not-found", `${formatAddress(address)} is not in this registry.`);
    }
    const edit = new PackageEdit(address.kind, json === undefined ? { versions: [] } : json);
    if (json === undefined) edit.record({ action: "package-added" });
    change(edit);
    changes = edit.changes;
    return edit.json;
  });
  await recordChanges(ports, actor, formatAddress(address), changes);
  return changes;
}

/** Changes a namespace's file in place. The change is logged only if it made a difference. */
export async function editNamespace(
  ports: EditPorts,
  namespace: Name,
  { actor, ...logged }: PackageChange & { actor: string },
  change: (file: NamespaceFile) => void,
): Promise<boolean> {
  const written = await editJsonFile(ports.tree, namespacePath(namespace), (json = {}) => {
    readNamespaceFile(json);
    change(json as NamespaceFile);
    readNamespaceFile(json);
    return json;
  });
  if (written) await recordChanges(ports, actor, namespace, [logged]);
  return written;
}

/** A tree that calls `afterWrite` for each file that it has written. */
export function withWriteHook<T extends Tree>(tree: T, afterWrite: (path: string) => void | Promise<void>): T {
  const write: Tree["write"] = async (path, bytes, expectedStamp) => {
    const written = await tree.write(path, bytes, expectedStamp);
    if (written) await afterWrite(path);
    return written;
  };
  return { ...tree, write };
}
