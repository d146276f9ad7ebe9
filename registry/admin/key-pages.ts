import * as z from "zod";
import { permits } from "../auth/permissions.ts";
import type { Name } from "../domain/address.ts";
import { groupBy } from "../domain/lists.ts";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { KeyScope } from "../keys/key-scope.ts";
import type { KeyPorts } from "../keys/reach.ts";
import { listAll } from "../ports/tree.ts";
import { partitionsShown } from "../status/combined-figures.ts";
import { listedKeySchema, listKeys } from "../status/list-keys.ts";
import { keysInForce } from "../tree/keys-in-force.ts";
import type { AdminContext } from "./operation.ts";

/** A file costs up to three queries, and a Worker's invocation may make a thousand. */
const FILES_PER_PAGE = 200;

export const ownedKeySchema = z.object({
  namespace: z.string().describe("Its owner, with the upstream's host if it has one."),
  ...listedKeySchema.shape,
});
export type OwnedKey = z.infer<typeof ownedKeySchema>;

export async function keysOfScope(ports: KeyPorts, scope: KeyScope): Promise<OwnedKey[]> {
  const namespace = ports.treeName ? `${ports.treeName}/${scope.owner}` : scope.owner;
  const listed = listKeys(await keysInForce(ports, scope.owner), scope, ports.clock.now(), () => true);
  return listed.map((key) => ({ namespace, ...key }));
}

/** The keys of the next owners that the caller administers, the public ones first. */
export async function pageOfKeys(
  { partitions, principal }: AdminContext,
  after = "",
): Promise<{ keys: OwnedKey[]; cursor?: string }> {
  const keys: OwnedKey[] = [];
  let files = 0;
  for (const { ports } of await partitionsShown(partitions, partitions.public)) {
    const cursorAt = (owner: Name): string => `${ports.isPrivate ? 1 : 0} ${owner}`;
    const owners = (await listAll(ports.tree, "keys/"))
      .map(({ path }) => treeFileAt(path))
      .flatMap((file) => (file?.kind === "key" ? file.owner : []))
      .filter((owner) => cursorAt(owner) > after && permits(principal, "admin", owner));
    for (const [owner, { length }] of groupBy(owners.sort(), (owner) => owner)) {
      keys.push(...(await keysOfScope(ports, { owner })));
      files += length;
      if (files >= FILES_PER_PAGE) return { keys, cursor: cursorAt(owner) };
    }
  }
  return { keys };
}
