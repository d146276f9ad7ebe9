import type { Name } from "../domain/address.ts";
import { groupBy } from "../domain/lists.ts";
import { dismissed } from "../domain/remembered.ts";
import { keyFolder } from "../domain/tree-paths.ts";
import type { EditPorts } from "../tree/edit-tree.ts";
import { changeFile, eventOf, readForChange } from "../tree/logged-change.ts";
import { recoverKeys } from "../tree/recover-tree.ts";

/**
 * Stops reporting an owner's key files that are gone, and writes back the revocations and retirements that the others
 * have lost, since those never end. Returns the files that are no longer reported.
 */
export async function forgetKeyFiles(
  ports: EditPorts,
  owner: Name,
  { actor, reason }: { actor: string; reason: string },
): Promise<string[]> {
  const paths = await recoverKeys(ports, owner);
  const reported = (await ports.remembered.under(keyFolder(owner))).filter(({ isDismissed }) => !isDismissed);
  for (const [path, keys] of groupBy(reported, ({ path }) => path)) {
    if (await readForChange(ports, path)) continue;
    const events = [eventOf(ports.clock, actor, owner, { action: "key-forgotten", detail: `${path}: ${reason}` })];
    await changeFile(ports, { path, bytes: undefined, events, remembered: dismissed(keys), write: async () => true });
    paths.push(path);
  }
  return paths;
}
