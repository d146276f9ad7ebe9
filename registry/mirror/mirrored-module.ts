import { approvalFor, stateOf, type VersionState } from "../catalog/version-state.ts";
import type { ModuleAddress } from "../domain/address.ts";
import { readPackageHeader } from "../domain/package-file.ts";
import type { Approval, Deprecation } from "../domain/package-schema.ts";
import { type MirroredModuleVersion, mirroredVersionsIn } from "./admit-module.ts";
import { type PassedOn, passedOnIn } from "./passed-on.ts";
import { type RefusedDownload, refusedDownloadsIn } from "./refused-downloads.ts";
import type { Upstream } from "./upstream.ts";
import { readMirroredJson } from "./upstream-tree.ts";

interface RecordedVersion {
  /** Absent for one that is passed on. */
  entry?: MirroredModuleVersion;
  source?: PassedOn;
  approval?: Approval;
  state: VersionState;
}

export interface MirroredModule {
  /** Those that are stored or passed on. */
  versions: Map<string, RecordedVersion>;
  /** Of those that are stored. */
  entries: MirroredModuleVersion[];
  passedOn: string[];
  refused: RefusedDownload[];
  deprecations?: Deprecation[];
}

/** All that is on record of a module, with no request to its upstream. */
export async function readMirroredModule(
  { store }: Upstream,
  address: ModuleAddress,
  servesPending = false,
): Promise<MirroredModule> {
  const json = await readMirroredJson(store, address);
  const passedOn = passedOnIn(json);
  const versions = new Map<string, RecordedVersion>();
  const add = (version: string, record: Pick<RecordedVersion, "entry" | "source">): void => {
    const { approval } = record.entry ?? record.source ?? {};
    const facts = { version, approval: approvalFor({ servesPending }, approval), withdrawn: record.entry?.withdrawn };
    versions.set(version, { ...record, approval, state: stateOf(facts, undefined) });
  };
  for (const [version, source] of Object.entries(passedOn)) add(version, { source });
  const entries = mirroredVersionsIn(json);
  for (const entry of entries) add(entry.version, { entry });
  const deprecations = json && readPackageHeader(json).deprecations;
  return { versions, entries, passedOn: Object.keys(passedOn), refused: refusedDownloadsIn(json), deprecations };
}
