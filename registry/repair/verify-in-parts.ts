import { uniqBy } from "es-toolkit";
import * as z from "zod";
import { within } from "../domain/deadline.ts";
import { messageOf, RegistryError, unlessThrown } from "../domain/errors.ts";
import { sha256Text } from "../domain/publication.ts";
import { pauseAfter } from "../domain/turns.ts";
import type { Log } from "../ports/runtime.ts";
import type { Collection } from "./collection.ts";
import { type CheckedStore, examineAll, forgetTraced, hashFiles, logDamage, untracedFiles } from "./verify.ts";

/**
 * What a part may do within a Worker's limits. A file counts one, and so do a package and each of its versions. An
 * upstream's stores are not charged to the invocation's budget.
 */
export const WORK_PER_INVOCATION = 200;
const WORK_OF_A_REPAIR = 50;
/** Stated in docs/reference/limits.md. Without a repair nothing is recorded, so the cursor carries their hashes. */
const MOST_DAMAGED = 10_000;
/** About the microseconds that a file or a package takes. */
const STEPS_PER_ITEM = 200;

const count = z.int().nonnegative().default(0);

const positionSchema = z.object({
  /** Empty at first. */
  stage: z.string().default(""),
  /** The last hash or package that was done in that stage. */
  after: z.string().default(""),
  files: count,
  bytes: count,
  packages: count,
  /** Those that have damaged or missing files. */
  versions: count,
  failures: count,
  /** The damaged files that were left in place, and whether a version was found to need each. */
  damaged: z.record(sha256Text, z.boolean()).default({}),
});
type Position = z.output<typeof positionSchema>;

export interface PartOptions {
  /** Without it, nothing is changed or recorded. */
  repairs: boolean;
  /** Is told of all that is found and done. */
  log: Log;
  /** Asked after each file and package. */
  isSpent(spent: { work: number; milliseconds: number }): boolean;
  /** Ends the part at once, by throwing. */
  signal?: AbortSignal;
  /** How long to wait for one package's files to be fetched again. */
  fetchTime?: number;
  /** Looks only at known damage. */
  onlyKnown?: boolean;
  /** Leaves out the damage that is on record already. */
  logsOnlyNews?: boolean;
}

export interface Verified extends Pick<Position, "files" | "bytes" | "packages" | "versions" | "failures"> {
  /** Where the next part must go on from. The last part has none. */
  cursor?: string;
}

interface Part extends PartOptions {
  position: Position;
  work: number;
  startedAt: number;
}

interface Stage {
  /** It lasts, though an upstream or the private partition may come or go between two parts. */
  name: string;
  /** Yields each hash or package when it is done. */
  run(after: string): AsyncGenerator<string>;
}

const LOST_PLACE = "The verification cannot go on from where it was. Start it again.";

function positionIn(cursor: string): Position {
  const position = unlessThrown(() => positionSchema.parse(JSON.parse(cursor || "{}")));
  if (position) return position;
  throw new RegistryError("invalid-input", LOST_PLACE);
}

async function* hashStore(part: Part, store: CheckedStore, after: string): AsyncGenerator<string> {
  const { position, repairs, signal, log } = part;
  let damaged = Object.keys(position.damaged).length;
  if (damaged >= MOST_DAMAGED) return;
  const options = { setAside: repairs, onRead: () => signal?.throwIfAborted() };
  for await (const { sha256, size, isDamaged } of hashFiles(store, options, after)) {
    position.files++;
    position.bytes += size;
    part.work += isDamaged && repairs ? 2 : 1;
    if (isDamaged && !repairs) {
      position.damaged[sha256] = false;
      if (++damaged >= MOST_DAMAGED)
        return log.error(`${MOST_DAMAGED} files are damaged, so no more were hashed. \`verify --repair\` hashes all.`);
    }
    yield sha256;
  }
}

/** The same collection, which reports to the part, and whose work counts against it. */
function withinPart(part: Part, collection: Collection): Collection {
  const { log, fetchTime = Infinity } = part;
  const { edit } = collection;
  return {
    ...collection,
    ports: { ...collection.ports, log },
    async *subjects() {
      const before = Date.now();
      yield* collection.subjects();
      // Listing a large tree takes a while, which must not use up each part.
      part.startedAt += Date.now() - before;
    },
    async versionsOf(subject) {
      const versions = await collection.versionsOf(subject);
      part.work += versions.length;
      return versions;
    },
    async fetch(subject, versions) {
      part.work += WORK_OF_A_REPAIR;
      const fetching = collection.fetch(subject, versions).then(() => true);
      if (!(await within(fetchTime, fetching))) throw new Error("It takes too long to wait for. Verify again later.");
    },
    edit:
      edit &&
      ((subject, change) => {
        part.work += WORK_OF_A_REPAIR;
        return edit(subject, change);
      }),
  };
}

async function* examineCollection(
  part: Part,
  all: Collection[],
  one: Collection,
  after: string,
): AsyncGenerator<string> {
  const { position, repairs, onlyKnown, log } = part;
  const suspects = await untracedFiles(all);
  for (const sha256 of Object.keys(position.damaged)) suspects.set(sha256, "damaged");
  for await (const examined of examineAll(one, { suspects, repairs }, { onlyKnown, after })) {
    const { subject, damage, news, error } = examined;
    for (const found of part.logsOnlyNews ? news : damage) logDamage(log, found);
    for (const { sha256 } of damage.flatMap(({ files }) => files))
      if (sha256 in position.damaged) position.damaged[sha256] = true;
    position.packages++;
    position.versions += damage.length;
    part.work++;
    if (error !== undefined) {
      position.failures++;
      log.error(`${subject} could not be verified: ${messageOf(error)}`, { package: subject });
    }
    yield subject;
  }
}

function stagesOf(part: Part, collections: Collection[]): Stage[] {
  const nameOf = ({ name, ports }: Collection): string => (ports.isPrivate ? `private ${name}` : name);
  const stores = collections.flatMap((one) =>
    one.stores.map((blobs, at) => ({ name: `store ${at} of ${nameOf(one)}`, blobs, ports: one.ports })),
  );
  const hashing = uniqBy(part.onlyKnown ? [] : stores, ({ blobs }) => blobs).map(
    (store): Stage => ({ name: store.name, run: (after) => hashStore(part, store, after) }),
  );
  const examining = collections.map(
    (one): Stage => ({ name: nameOf(one), run: (after) => examineCollection(part, collections, one, after) }),
  );
  return [...hashing, ...examining];
}

/** One part of `verify`: it hashes every stored file, and then looks at every package. The first cursor is "". */
export async function verifyPart(
  given: readonly Collection[],
  cursor: string,
  options: PartOptions,
): Promise<Verified> {
  const position = positionIn(cursor);
  const part: Part = { ...options, position, work: 0, startedAt: Date.now() };
  const collections = given.map((collection) => withinPart(part, collection));
  const stages = stagesOf(part, collections);
  const first = position.stage ? stages.findIndex(({ name }) => name === position.stage) : 0;
  if (first < 0) throw new RegistryError("conflict", LOST_PLACE);

  for (const { name: stage, run } of stages.slice(first)) {
    for await (const after of run(stage === position.stage ? position.after : "")) {
      options.signal?.throwIfAborted();
      if (options.isSpent({ work: part.work, milliseconds: Date.now() - part.startedAt }))
        return { ...totalsOf(position), cursor: JSON.stringify({ ...position, stage, after }) };
      await pauseAfter(STEPS_PER_ITEM);
    }
  }

  if (options.repairs && !options.onlyKnown) await forgetTraced(collections, await untracedFiles(collections));
  for (const [sha256, isNeeded] of Object.entries(position.damaged)) {
    if (isNeeded) continue;
    position.failures++;
    options.log.error(`The stored file ${sha256} is damaged. No version needs it.`, { sha256 });
  }
  return totalsOf(position);
}

function totalsOf({ files, bytes, packages, versions, failures }: Position): Verified {
  return { files, bytes, packages, versions, failures };
}
