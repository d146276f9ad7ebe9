import * as z from "zod";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { requireScope } from "../../auth/permissions.ts";
import { RegistryError } from "../../domain/errors.ts";
import { WHY } from "../../domain/reason.ts";
import { readSettings } from "../../tree/read-tree.ts";
import { requireKeysOf } from "../managed-keys.ts";
import { operation } from "../operation.ts";
import { namespaceSchema } from "./privacy.ts";

const ON_A_WORKER =
  "A Worker cannot move a namespace. An admin of the whole registry does that in a copy, with `sync pull` and `sync push --delete`. See docs/operating/private.md.";

/** What `private add --move` and `private remove --move` do. */
export const MOVE_OPERATIONS = {
  moveNamespace: operation({
    request: "POST /admin/move",
    summary: "Make a namespace private or public, with its packages, keys and kept files. Not on a Worker.",
    right: "admin",
    input: z.strictObject({
      namespace: namespaceSchema,
      private: z.boolean(),
      move_id: z.uuid().optional().describe("To wait for the move that an earlier answer named."),
      ...WHY,
    }),
    output: [
      "How many files of the tree were moved. Or the move goes on: send the same request again with its id.",
      z.union([z.object({ moved: z.number() }), z.object({ move_id: z.string() })]),
    ],
    async run({ principal, partitions, moves }, { namespace, private: toPrivate, move_id, reason }) {
      const { actor } = requireScope(principal, "admin", namespace);
      // Its keys go along.
      if (!isRegistryAdmin(principal))
        requireKeysOf(principal, namespace, (await readSettings(partitions.public.ports.tree)).aliases);
      if (!moves) throw new RegistryError("conflict", ON_A_WORKER);
      return moves.follow({ namespace, toPrivate, actor, reason }, move_id);
    },
  }),
};
