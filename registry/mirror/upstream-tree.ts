import { type Address, formatAddress } from "../domain/address.ts";
import { encodeText } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import type { PackageChange, PackageEdit } from "../domain/package-edit.ts";
import { isoTime } from "../domain/time.ts";
import { ALIASES_PATH, packagePath } from "../domain/tree-paths.ts";
import type { UpstreamStore } from "../ports/mirror-stores.ts";
import type { Ports } from "../ports/ports.ts";
import { applyEdit, editJsonFile } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
import { readJsonFile } from "../tree/read-tree.ts";
import { holdAdded, requireRoomToWait } from "./holding.ts";

export type MirrorPorts = Pick<Ports, "auditLog" | "outbox" | "clock" | "hasher" | "log">;

/** Who the audit log names for what a request pulled through. */
export const PULL_ACTOR = "mirror";

/** An upstream has applied its own aliases already, and the default ones would look for keys in another folder. */
const NO_ALIASES = '{\n  "owners": {}\n}\n';

/** Changes a package in an upstream's tree, and records whether it needs a token. The audit log names it with its host. */
export async function editMirroredPackage(
  ports: MirrorPorts,
  store: UpstreamStore,
  address: Address,
  actor: string,
  change: (edit: PackageEdit) => void,
): Promise<PackageChange[]> {
  const { host, tree, needsToken } = store;
  if (!(await tree.read(ALIASES_PATH))) await tree.write(ALIASES_PATH, encodeText(NO_ALIASES), undefined);
  const name = `${host}/${formatAddress(address)}`;
  let changes: PackageChange[] = [];
  let isClosing = false;
  await editJsonFile({ ...ports, tree, treeName: host }, packagePath(address), async (json) => {
    const before = JSON.stringify(json);
    const edit = await applyEdit(address, json, change);
    holdAdded(edit, store, isoTime(ports.clock.now()), actor === PULL_ACTOR);
    const held = edit.changes.find(({ action }) => action === "version-held");
    if (held) requireRoomToWait(edit, store, name, held.version);
    const wasPublic = edit.json.needs_token === false;
    // A public package stays so until something that needed a token is added to it.
    isClosing = needsToken === true && wasPublic && JSON.stringify(edit.json) !== before;
    if (json === undefined || isClosing || (needsToken && !wasPublic)) edit.json.needs_token = needsToken;
    changes = edit.changes;
    return { json: edit.json, events: changes.map((one) => eventOf(ports.clock, actor, name, one)) };
  });
  if (isClosing) {
    const remedy = `To keep it open to everyone, serve with --upstream-public ${name}`;
    ports.log.warn(`${name} now needs permission to read, since a part of it was fetched with a token. ${remedy}`);
  }
  return changes;
}

export function mirroredWithOtherContent({ host }: UpstreamStore, address: Address, version: string): RegistryError {
  return new RegistryError(
    "conflict",
    `${host}/${formatAddress(address)} ${version} is stored here already, with other content. A version never changes: find out which of the two is right.`,
  );
}

/** A package's file as it is, with the fields that only an upstream's tree has. */
export function readMirroredJson(
  { host, tree }: UpstreamStore,
  address: Address,
): Promise<Record<string, unknown> | undefined> {
  const path = packagePath(address);
  return readJsonFile(tree, path, (json) => json as Record<string, unknown>, `${host}/${path}`);
}

/** The versions that a package's file has an entry for, valid or not, and with `passedOn` those that it has an address for. */
export function storedVersionsIn(file: Record<string, unknown>, { passedOn = true } = {}): string[] {
  const entries = (Array.isArray(file.versions) ? file.versions : []) as ({ version?: unknown } | null)[];
  return [...entries.map((entry) => String(entry?.version)), ...Object.keys((passedOn && file.passed_on) || {})];
}
