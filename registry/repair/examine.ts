import { isEqual } from "es-toolkit";
import { messageOf } from "../domain/errors.ts";
import { isoTime } from "../domain/time.ts";
import type { CheckOptions } from "../ports/blobs.ts";
import type { Damage, LostFile } from "../ports/damage-store.ts";
import { describeLostFiles } from "../status/damage-status.ts";
import { type Collection, VERIFY_ACTOR } from "./collection.ts";
import { type Inspection, inspect, type Suspects } from "./inspect.ts";

const REASON = "Its files in this registry are damaged or missing. It is listed again once they are restored.";

export interface Examination {
  suspects: Suspects;
  /** Without it, nothing is changed or recorded. */
  repairs: boolean;
  /** Whether to try now to fetch a package's files again. Default: yes. */
  mayFetch?(subject: string): boolean;
  onRead?: CheckOptions["onRead"];
}

async function inspectAll(collection: Collection, subject: string, examination: Examination): Promise<Inspection[]> {
  const { suspects, repairs: setAside, onRead } = examination;
  const inspections: Inspection[] = [];
  for (const version of await collection.versionsOf(subject))
    inspections.push(await inspect(collection.stores, version, suspects, { setAside, onRead }));
  return inspections;
}

/** A file that was set aside is merely missing at the next look, which must still know that it was there. */
function withLost(examination: Examination, lost: readonly LostFile[]): Examination {
  if (lost.length === 0) return examination;
  const known = lost.map(({ sha256, condition }) => [sha256, condition] as const);
  return { ...examination, suspects: new Map([...examination.suspects, ...known]) };
}

async function fetchLost(collection: Collection, subject: string, inspections: readonly Inspection[]): Promise<void> {
  const versions = inspections.flatMap(({ version, lost }) => {
    const files = version.files.filter((file) => lost.some(({ sha256 }) => sha256 === file.sha256));
    return files.length > 0 ? { ...version, files } : [];
  });
  await collection.fetch(subject, versions).catch((error: unknown) => {
    collection.ports.log.warn(`${subject} could not be fetched again: ${messageOf(error)}`, { package: subject });
  });
}

function mustBeUnlisted({ version, lost, isUsable }: Inspection): boolean {
  if (version.isForeign && lost.every(({ condition }) => condition === "missing")) return false;
  return lost.length > 0 && !isUsable && !version.hasFallback && version.files.some(({ isSpare }) => !isSpare);
}

/** Unlists what cannot install, and lists again what was waiting for its files. */
async function updateListing({ edit, ports }: Collection, subject: string, inspections: Inspection[]): Promise<void> {
  const leaving = inspections.filter((one) => mustBeUnlisted(one) && !one.version.withdrawn);
  const returning = inspections.filter(({ version, isUsable }) => isUsable && version.awaitsFiles);
  if (!edit || leaving.length + returning.length === 0) return;
  const withdrawal = { reason: REASON, utc_time: isoTime(ports.clock.now()), by: VERIFY_ACTOR };
  await edit(subject, (file) => {
    for (const { version } of leaving) file.withdraw(version.version, withdrawal);
    for (const { version } of returning)
      for (const by of [VERIFY_ACTOR, "crawler"] as const) file.restore(version.version, by);
  });
  for (const { version } of leaving) version.withdrawn = withdrawal;
  for (const { version } of returning) {
    version.withdrawn = undefined;
    ports.log.info(`${subject} ${version.version} is listed again.`, { package: subject, version: version.version });
  }
}

function damageIn(
  { name, ports }: Collection,
  subject: string,
  inspections: Inspection[],
  earlier: Damage[],
): Damage[] {
  return inspections
    .filter(({ lost }) => lost.length > 0)
    .map(({ version: { version, withdrawn, remedy }, lost: files }) => {
      const since = earlier.find((one) => one.version === version)?.since ?? ports.clock.now();
      return { collection: name, subject, version, files, isUnlisted: withdrawn !== undefined, remedy, since };
    });
}

/** Stores what has changed since the last look. */
async function record(collection: Collection, subject: string, damage: Damage[], earlier: Damage[]): Promise<void> {
  const news = damage.filter((one) => !earlier.some((other) => isEqual(one, other)));
  if (news.length === 0 && damage.length === earlier.length) return;
  await collection.ports.damage.replace(collection.name, subject, damage);
  await collection.refresh?.(subject);
}

/**
 * Looks at the files of one package, and repairs what it may. Returns the damage that is left. `earlier` is what is
 * on record for it.
 */
export async function examine(
  collection: Collection,
  subject: string,
  earlier: Damage[],
  options: Examination,
): Promise<Damage[]> {
  const examination = withLost(
    options,
    earlier.flatMap(({ files }) => files),
  );
  let inspections = await inspectAll(collection, subject, examination);
  const found = damageIn(collection, subject, inspections, earlier);
  if (!examination.repairs) return found;

  if (found.length > 0 && examination.mayFetch?.(subject) !== false) {
    // First, since a fetch may take long, and cached answers name the files that were set aside.
    await collection.refresh?.(subject);
    await fetchLost(collection, subject, inspections);
    inspections = await inspectAll(
      collection,
      subject,
      withLost(
        examination,
        found.flatMap(({ files }) => files),
      ),
    );
  }
  let left: Damage[];
  try {
    await updateListing(collection, subject, inspections);
  } finally {
    // Also when the tree cannot be written.
    left = damageIn(collection, subject, inspections, earlier);
    await record(collection, subject, left, earlier);
  }
  for (const { version, lost } of inspections) {
    const before = [...found, ...earlier].find((one) => one.version === version.version);
    if (!before || lost.length > 0 || version.withdrawn) continue;
    const fields = { package: subject, version: version.version };
    collection.ports.log.info(
      `Repaired ${subject} ${version.version}. ${describeLostFiles(before.files, "was")}`,
      fields,
    );
  }
  return left;
}
