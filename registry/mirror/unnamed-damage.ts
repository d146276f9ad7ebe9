import { partition } from "es-toolkit";
import type { DamageStore } from "../ports/damage-store.ts";

/** Any other collection is an upstream's, and is named after its host. */
const OWN_COLLECTIONS = ["packages", "docs", "engine", "private"];

/** For callers who are no admins. Any mirrored package may be private, so one notice stands for them all. */
export function withoutMirroredNames(damage: DamageStore): DamageStore {
  const notice = { collection: "mirror", subject: "Mirrored packages", version: "", files: [], isUnlisted: false };
  return {
    ...damage,
    async list(limit) {
      const [own, [first]] = partition(await damage.list(limit), ({ collection }) =>
        OWN_COLLECTIONS.includes(collection),
      );
      return first ? [...own, { ...notice, remedy: "`status` names them.", since: first.since }] : own;
    },
  };
}
