import { union } from "es-toolkit";
import { isTurnOver, type Work } from "../domain/turns.ts";
import type { Folder, Keying, Managed, ModuleVersionFacts, Move, Steps } from "./module-version.ts";

/** Stated in docs/using/upgrading.md. Modules may call each other, and moves may make an address ever longer. */
export const DEEPEST_CALL = 8;
const STEPS_PER_LOOKUP = 30;

/** What a version does with something that an earlier one left in the state. */
export type Fate =
  /** `found` is absent inside a module that is not part of this one. `hasKey` is whether a move gives a key that fits it. */
  | { kind: "kept"; steps: Steps; found?: Managed; hasKey: boolean }
  | { kind: "removed"; destroy?: boolean }
  | { kind: "gone" }
  /** A file that would say was not read. */
  | { kind: "unknown" };

export type Kept = Extract<Fate, { kind: "kept" }>;

/** From the worst down. */
const FATES: Fate["kind"][] = ["unknown", "gone", "removed", "kept"];

interface Lookup {
  /** Whether it is declared. Undefined if it would be in a module that is not part of this one. */
  isDeclared?: boolean;
  found?: Managed;
  /** Each with the address that it leads to. */
  moves: { move: Move; next?: Steps }[];
  mayBeUnread: boolean;
}

/** Walks down an address. Each folder on the way may move it, or a module call that holds it. */
function lookUp(version: ModuleVersionFacts, root: string, steps: Steps): Lookup {
  const lookup: Lookup = { moves: [], mayBeUnread: version.isOldFormat };
  let path: string | undefined = root;
  for (const [depth, step] of steps.entries()) {
    lookup.mayBeUnread ||= path !== undefined && version.lacksFiles(path);
    const folder: Folder | undefined = path === undefined ? undefined : version.folders.get(path);
    if (!folder) return { ...lookup, found: undefined };
    for (let end = depth + 1; end <= steps.length; end++) {
      for (const move of folder.moves.get(steps.slice(depth, end).join(".")) ?? [])
        lookup.moves.push({ move, next: move.to && [...steps.slice(0, depth), ...move.to, ...steps.slice(end)] });
    }
    const found: Managed | undefined = folder.managed.get(step);
    if (!found) return { ...lookup, found, isDeclared: false };
    [lookup.found, path] = [found, found.folder];
  }
  return { ...lookup, isDeclared: true };
}

/** Follows an address, as seen from a folder, through a version's `moved` and `removed` blocks. */
export function* fateOf(version: ModuleVersionFacts, root: string, start: Steps): Work<Fate> {
  const fates: Fate[] = [];
  const queue = [{ steps: start, keyings: [] as Keying[] }];
  const seen = new Set([start.join(".")]);
  for (const { steps, keyings } of queue) {
    const { isDeclared, found, moves, mayBeUnread } = lookUp(version, root, steps);
    if (isTurnOver(STEPS_PER_LOOKUP + moves.length * steps.length)) yield;
    const isItself = (next?: Steps): boolean => next?.join(".") === steps.join(".");
    const onward = moves.filter(({ next }) => next && !isItself(next));
    const removal = moves.find(({ next }) => !next)?.move;
    const given = union(
      keyings,
      moves.flatMap(({ move }) => (move.from.at(-1) === steps.at(-1) && move.keyedAs) || []),
    );
    if (isDeclared || (isDeclared === undefined && onward.length === 0 && !removal)) {
      fates.push({ kind: "kept", steps, found, hasKey: given.includes(found?.repetition ?? "none") });
    } else if (onward.length === 0) {
      fates.push(removal ? { kind: "removed", destroy: removal.destroy } : { kind: mayBeUnread ? "unknown" : "gone" });
    } else {
      for (const { next = [] } of onward) {
        if (seen.has(next.join(".")) || next.length > 2 * DEEPEST_CALL) continue;
        seen.add(next.join("."));
        queue.push({ steps: next, keyings: given });
      }
    }
  }
  // Instances may move to different places, and the worst of those counts.
  return FATES.flatMap((kind) => fates.filter((fate) => fate.kind === kind))[0] ?? { kind: "gone" };
}
