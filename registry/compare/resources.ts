import { compact } from "es-toolkit";
import { groupBy } from "../domain/lists.ts";
import { isTurnOver, type Work } from "../domain/turns.ts";
import type { Finding, Found } from "./comparison.ts";
import type { Managed, ModuleVersionFacts, Steps } from "./module-version.ts";
import { DEEPEST_CALL, type Fate, fateOf, type Kept } from "./moves.ts";
import { keysChange, nounOf, removal, sourceChange } from "./resource-changes.ts";

/** Where a folder's resources are, as seen from the folder `root`, in each version. */
interface Scope {
  root: string;
  before: Steps;
  after: Steps;
  /** Collects the addresses that something ends up at. */
  reached: Set<string>;
}

/** What a calling folder does with an address of a submodule. */
interface Rescue {
  folder: string;
  address: string;
  fate: Fate;
}

function onlyForCallers({ folder }: Rescue): Pick<Finding, "effect" | "details"> {
  const detail = `The block that keeps it is in ${folder || "the root module"}. If you call this submodule yourself, add your own.`;
  return { effect: "review", details: [detail] };
}

/** Finds what becomes of the resources and the module calls of one version in another. */
export class ResourceComparison {
  /** The calls of each folder in the earlier version. */
  readonly #callers: Map<string | undefined, { path: string; step: string }[]>;

  constructor(
    private readonly before: ModuleVersionFacts,
    private readonly after: ModuleVersionFacts,
  ) {
    const calls = [...before.folders].flatMap(([path, { managed }]) =>
      [...managed].flatMap(([step, { folder }]) => (folder === undefined ? [] : { path, step, folder })),
    );
    this.#callers = groupBy(calls, ({ folder }) => folder);
  }

  *changesIn(path: string): Work<Finding[]> {
    const reached = new Set<string>();
    const findings = yield* this.#within(path, { root: path, before: [], after: [], reached });
    for (const [name, now] of this.after.folders.get(path)?.managed ?? []) {
      const isNew = !reached.has(name) && !this.before.folders.get(path)?.managed.has(name);
      if (isNew) findings.push({ kind: `${nounOf(now)}-added`, name, effect: "safe" });
    }
    return findings;
  }

  /** Follows all that a folder declared. */
  *#within(path: string, scope: Scope): Work<Finding[]> {
    const findings: Finding[] = [];
    for (const [step, old] of this.before.folders.get(path)?.managed ?? []) {
      const steps = [...scope.before, step];
      const fate = yield* fateOf(this.after, scope.root, steps);
      if (fate.kind === "unknown") continue;
      const found = yield* fate.kind === "kept"
        ? this.#kept(scope, steps, old, fate)
        : this.#lost(scope, steps, old, fate);
      for (const finding of found) findings.push({ name: steps.join("."), ...finding });
    }
    return findings;
  }

  /** The folder that a call led to, if what it declared is known. */
  #calledBy({ folder }: Managed, steps: Steps): string | undefined {
    const isKnown = folder !== undefined && this.before.folders.has(folder) && !this.before.lacksFiles(folder);
    return isKnown && steps.length < DEEPEST_CALL ? folder : undefined;
  }

  *#kept(scope: Scope, steps: Steps, old: Managed, fate: Kept): Work<Found[]> {
    const [before, after] = [steps.join("."), fate.steps.join(".")];
    scope.reached.add(after);
    // What moves along with its module call is no change of its own.
    const hasMoved = after !== [...scope.after, steps.at(-1)].join(".");
    const move: Found = { kind: `${nounOf(old)}-moved`, effect: "safe", before, after };
    let keys = keysChange(old, fate, hasMoved);
    if (keys?.effect === "breaking") {
      const rescue = yield* this.#rescueByCallers(scope.root, steps, (outer) => outer.kind === "kept" && outer.hasKey);
      if (rescue) keys = rescue.fate.kind === "unknown" ? undefined : { ...keys, ...onlyForCallers(rescue) };
    }
    // A folder that is still called is compared by itself.
    const child = old.folder === fate.found?.folder ? undefined : this.#calledBy(old, steps);
    const inner = child === undefined ? [] : yield* this.#within(child, { ...scope, before: steps, after: fate.steps });
    return compact([hasMoved && move, keys, sourceChange(old, fate.found), ...inner]);
  }

  *#lost(scope: Scope, steps: Steps, old: Managed, fate: Fate): Work<Found[]> {
    const rescue = yield* this.#rescueByCallers(scope.root, steps, (outer, address) =>
      outer.kind === "kept" ? outer.steps.join(".") !== address : outer.kind === "removed" && outer.destroy === false,
    );
    if (rescue?.fate.kind === "unknown") return [];
    if (rescue?.fate.kind === "kept") {
      const [before, after] = [rescue.address, rescue.fate.steps.join(".")];
      return [{ kind: `${nounOf(old)}-moved`, before, after, ...onlyForCallers(rescue) }];
    }
    const removed = removal(old, fate);
    if (rescue) return [{ ...removed, ...onlyForCallers(rescue) }];
    if (!old.call || fate.kind === "removed") return [removed];

    const child = this.#calledBy(old, steps);
    if (child === undefined) {
      const moved = [...(this.after.folders.get(scope.root)?.moves.keys() ?? [])];
      if (isTurnOver(moved.length)) yield;
      const inside = `${steps.join(".")}.`;
      const details = ["Moved or removed blocks name some of its resources. Any others are destroyed."];
      return [
        moved.some((address) => address.startsWith(inside)) ? { ...removed, effect: "review", details } : removed,
      ];
    }
    const inner = yield* this.#within(child, { ...scope, before: steps, after: steps });
    const lost = inner.filter(({ effect }) => effect === "breaking");
    if (lost.length === 0) return [{ ...removed, effect: "safe", details: ["Nothing in it is destroyed."] }, ...inner];
    // The call stands for all that it held, unless some of that is kept.
    return lost.length === inner.length ? [removed] : inner;
  }

  /** A block that saves the address, if every folder that called this one has one, itself or in its own callers. */
  *#rescueByCallers(
    path: string,
    steps: Steps,
    saves: (fate: Fate, address: string) => boolean,
  ): Work<Rescue | undefined> {
    let first: Rescue | undefined;
    for (const caller of steps.length < DEEPEST_CALL ? (this.#callers.get(path) ?? []) : []) {
      if (!this.after.folders.has(caller.path)) continue;
      const outer = [caller.step, ...steps];
      const [address, fate] = [outer.join("."), yield* fateOf(this.after, caller.path, outer)];
      const isSettled = fate.kind === "unknown" || saves(fate, address);
      const rescue = isSettled
        ? { folder: caller.path, address, fate }
        : yield* this.#rescueByCallers(caller.path, outer, saves);
      if (!rescue) return undefined;
      first ??= rescue;
    }
    return first;
  }
}
