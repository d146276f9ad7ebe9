import { isEqual, uniqBy } from "es-toolkit";
import type { Blobs, CheckOptions, StoredFile } from "../ports/blobs.ts";
import type { Damage, DamageStore, LostFile } from "../ports/damage-store.ts";
import type { Log } from "../ports/runtime.ts";
import { damageStatusOf, describeDamage } from "../status/damage-status.ts";
import type { Collection } from "./collection.ts";
import { type Examination, examine } from "./examine.ts";
import type { Suspects } from "./inspect.ts";
/** One store, and where to record the damaged files in it. */
export interface CheckedStore {
  blobs: Blobs;
  ports: Collection["ports"];
}

/** Each of the collections' stores, once. */
export function storesOf(collections: readonly Collection[]): CheckedStore[] {
  const stores = collections.flatMap(({ stores, ports }) => stores.map((blobs) => ({ blobs, ports })));
  return uniqBy(stores, ({ blobs }) => blobs);
}

/** Hashes the files of a store that follow `after`, and yields each. With `setAside`, a damaged one is noted as untraced. */
export async function* hashFiles(
  { blobs, ports }: CheckedStore,
  options: CheckOptions,
  after?: string,
): AsyncGenerator<StoredFile & { isDamaged: boolean; isUnmovable: boolean }> {
  for await (const file of blobs.list(after)) {
    const isDamaged = (await blobs.check(file.sha256, options)) === "damaged";
    let isUnmovable = false;
    if (isDamaged && options.setAside) {
      await ports.damage.addUntraced(file.sha256);
      isUnmovable = (await blobs.sizeOf(file.sha256)) !== undefined;
      const outcome = isUnmovable ? "could not be set aside. Check that the state can be written" : "was set aside";
      ports.log.warn(`The stored file ${file.sha256} is damaged, and ${outcome}.`, { sha256: file.sha256 });
    }
    yield { ...file, isDamaged, isUnmovable };
  }
}

async function sortedAfter(subjects: AsyncIterable<string>, after: string): Promise<string[]> {
  const later: string[] = [];
  for await (const subject of subjects) if (subject > after) later.push(subject);
  return later.sort();
}

export interface Examined {
  subject: string;
  damage: Damage[];
  /** The part of it that was not on record. */
  news: Damage[];
  /** Why the package could not be examined or repaired. */
  error?: unknown;
}

/**
 * Examines a collection's packages, or with `onlyKnown` those that have damage on record, and yields each. One that
 * fails does not stop the others. With `after`, it takes those that follow that name, in order.
 */
export async function* examineAll(
  collection: Collection,
  examination: Examination,
  { onlyKnown, after }: { onlyKnown?: boolean; after?: string } = {},
): AsyncGenerator<Examined> {
  const { name, ports } = collection;
  const known = new Set(await ports.damage.subjects(name));
  async function* subjects(): AsyncGenerator<string> {
    const unlisted = new Set(known);
    for await (const subject of onlyKnown ? [] : collection.subjects()) {
      unlisted.delete(subject);
      yield subject;
    }
    yield* unlisted;
  }
  for await (const subject of after === undefined ? subjects() : await sortedAfter(subjects(), after)) {
    const earlier = known.has(subject) ? await ports.damage.of(name, subject) : [];
    yield await examine(collection, subject, earlier, examination).then(
      (damage) => ({ subject, damage, news: damage.filter((one) => !earlier.some((other) => isEqual(one, other))) }),
      (error: unknown) => ({ subject, damage: earlier, news: [], error }),
    );
  }
}

/** The files that were set aside since the versions were last looked at. */
export async function untracedFiles(collections: readonly Collection[]): Promise<Map<string, LostFile["condition"]>> {
  const suspects = new Map<string, LostFile["condition"]>();
  for (const damage of damageStoresOf(collections))
    for (const sha256 of await damage.untraced()) suspects.set(sha256, "damaged");
  return suspects;
}

/** Call it once every package has been examined with these suspects. */
export async function forgetTraced(collections: readonly Collection[], suspects: Suspects): Promise<void> {
  if (suspects.size === 0) return;
  for (const damage of damageStoresOf(collections)) await damage.removeUntraced([...suspects.keys()]);
}

function damageStoresOf(collections: readonly Collection[]): Set<DamageStore> {
  return new Set(collections.map(({ ports }) => ports.damage));
}

export function logDamage(log: Log, damage: Damage): void {
  const status = damageStatusOf(damage);
  log.error(describeDamage(status), { package: status.address, version: status.version, files: status.files });
}
