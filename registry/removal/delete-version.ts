import { messageOf, RegistryError } from "../domain/errors.ts";
import { isoTime } from "../domain/time.ts";
import { filesOfEntry } from "../domain/tombstone.ts";
import type { Uploads } from "../ports/uploads.ts";
import { UploadedParts } from "../publish/uploaded-parts.ts";
import type { Holding } from "./holding.ts";
import { UnknownReferences } from "./references.ts";
import { requireRecords, writeTombstone } from "./tombstones.ts";
import { eraseVersion, filesOfVersion, type VersionFile, type VersionKey } from "./version-files.ts";

export interface DeleteOptions {
  actor: string;
  reason: string;
  dryRun?: boolean;
  uploads: Uploads;
  /** Whether a failure may name other packages' files. */
  seesAll: boolean;
}

export interface Deletion {
  /** Whether it had its tombstone before. */
  wasDeleted: boolean;
  /** Those without sharers are gone, unless it is a dry run. */
  files: VersionFile[];
}

function explained(error: unknown, lead: string, seesAll: boolean): unknown {
  if (!(error instanceof RegistryError)) return error;
  const isHidden = !seesAll && error instanceof UnknownReferences && error.code === "conflict";
  const cause = isHidden
    ? "A part of the data tree cannot be read. Ask the operator to run `validate`."
    : messageOf(error);
  return new RegistryError(error.code, `${lead} ${cause}`, { cause: error });
}

/** The tombstone comes first. From then on nothing is served, and a repeated call or the clean-up does the rest. */
export async function deleteVersion(holding: Holding, key: VersionKey, options: DeleteOptions): Promise<Deletion> {
  const { actor, reason, dryRun, uploads, seesAll } = options;
  const [{ address, version }, { clock, hasher }] = [key, holding.partition.ports];
  const name = `${holding.nameOf(address)} ${version}`;
  const records = await requireRecords(holding, key);
  const deletion = { reason, utc_time: isoTime(clock.now()), by: "operator", deleted: true };
  const { entries } = dryRun ? records : await writeTombstone(holding, key, records, { actor, deletion });

  const files = await filesOfVersion(holding, key, entries).catch((error: unknown) => {
    const lead = dryRun
      ? `It is not known who shares the files of ${name}.`
      : `${name} is deleted, but its files stay until it is known who shares them. Then \`delete\` or the clean-up removes them.`;
    throw explained(error, lead, seesAll);
  });
  if (!dryRun) {
    await eraseVersion(holding, key, files);
    if (address.kind === "provider" && !holding.upstream)
      await new UploadedParts(uploads, hasher, address).remove(entries.flatMap(filesOfEntry));
  }
  return { wasDeleted: records.deletion !== undefined, files };
}
