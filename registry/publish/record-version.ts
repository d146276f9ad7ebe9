import { isUnlisted, stateOf } from "../catalog/version-state.ts";
import type { Identity } from "../domain/access/trust-rules.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import { aliasTarget } from "../domain/aliases.ts";
import { bannedVersions } from "../domain/blacklist.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptFilesOf } from "../domain/kept-files.ts";
import { type PackageFile, readModuleFile, readProviderFile } from "../domain/package-file.ts";
import type { PackageVersion } from "../domain/package-schema.ts";
import {
  claimVersion,
  DATE_NOT_TAKEN,
  type Publication,
  requireAddressable,
  takesDates,
  withdrawnUpload,
} from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { deletionsAmong } from "../domain/remembered.ts";
import { failed, passed, type Step, warning } from "../domain/steps.ts";
import { isoTime } from "../domain/time.ts";
import { requireNotDeleted } from "../domain/tombstone.ts";
import { packagePath } from "../domain/tree-paths.ts";
import type { Ports } from "../ports/ports.ts";
import type { Settings } from "../ports/tree-index.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { readSettings } from "../tree/read-tree.ts";
import { recoverPackage } from "../tree/recover-tree.ts";
import { checkStoredFiles } from "../verify/staging.ts";

export const FILES_REPAIRED = "Its stored files were damaged or missing, and are whole again.";

export interface PublishRequest<A extends Address = Address> {
  address: A;
  /** Canonical. */
  version: string;
  actor: string;
  /** What a CI job's token says of it. */
  job?: Identity["provenance"];
  /** Where people find the code. */
  source?: string;
  /** Whether the publisher is an admin of the namespace. */
  isAdmin: boolean;
  /** Set for a version that was elsewhere before. `released` is in milliseconds. */
  imported?: { from: string; revision?: string; released?: number };
  /** Throws if the package has come to belong in the other partition. Called before anything is stored. */
  confirmPartition?(): Promise<void>;
}

/** Refuses a package that could take no version. */
export async function requireOwnAddress({ tree }: Ports, address: Address): Promise<Settings> {
  requireAddressable(address);
  const settings = await readSettings(tree);
  const target = address.kind === "provider" ? aliasTarget(address, settings.aliases) : address;
  if (target === address) return settings;
  throw new RegistryError(
    "conflict",
    `${formatAddress(address)} is an alias of ${formatAddress(target)}. Publish to that.`,
  );
}

/** Refuses what would never be listed, before anything is read. */
export async function requirePublishable(ports: Ports, { address, version }: PublishRequest): Promise<Settings> {
  const settings = await requireOwnAddress(ports, address);
  await recoverPackage(ports, address);
  const name = formatAddress(address);
  // The package's file may be gone, and its tombstones with it.
  requireNotDeleted(name, deletionsAmong(await ports.remembered.of([packagePath(address)])), version);
  const state = stateOf({ version }, bannedVersions(settings.blacklist, address));
  if (!isUnlisted(state)) return settings;
  throw new RegistryError("conflict", `${name} ${version} is ${state.kind}: ${state.reason} Publish a new version.`);
}

/** Another upload neither ends such a withdrawal or a rejection, nor is it acknowledged. It may still repair the files. */
export function requireNotWithdrawn(
  { address, version }: PublishRequest,
  { approval, withdrawn }: PackageVersion,
): void {
  if (approval?.state === "rejected" && !withdrawn) {
    const message = `${formatAddress(address)} ${version} was rejected: ${approval.reason} Publish a new version.`;
    throw new RegistryError("conflict", message);
  }
  if (withdrawn && withdrawn.by !== "verify") throw withdrawnUpload(address, version);
}

/** Whether an entry that holds the uploaded content needs nothing from the upload. */
export async function isInOrder(ports: Ports, request: PublishRequest, entry: PackageVersion): Promise<boolean> {
  const files = keptFilesOf(entry).filter(({ isDocs }) => !isDocs);
  if (!(await checkStoredFiles(ports.blobs, files))) return false;
  requireNotWithdrawn(request, entry);
  return !entry.withdrawn;
}

/** The fields that say where a version was before, and since when. */
function historyOf(
  { imported, isAdmin }: PublishRequest,
  file: PackageFile,
  now: number,
): Pick<PackageVersion, "imported" | "discovered"> {
  if (!imported) return {};
  const { released, ...origin } = imported;
  const isDated = released !== undefined && takesDates(isAdmin, file, now);
  return {
    imported: { ...origin, utc_time: isoTime(now) },
    ...(isDated && { discovered: isoTime(Math.min(released, now)) }),
  };
}

/**
 * Lists a version whose files are kept. Of two uploads that race, the second meets the first here. The same content
 * takes the place of an entry whose files or signature no longer serve, and `repair` then says what was wrong.
 */
export async function recordVersion<V extends PackageVersion>(
  ports: Ports,
  request: PublishRequest,
  entry: V,
  hasSameContent: (other: V) => boolean,
  { steps, repair }: { steps: Step[]; repair?: string },
): Promise<Publication> {
  const { address, version, actor, source } = request;
  let existing: V | undefined;
  let lacksDate = false;
  await request.confirmPartition?.();
  const changes = await editPackage(ports, address, { actor, create: true }, (edit) => {
    if (edit.changes.some(({ action }) => action === "package-added")) edit.setHeader({ published: true });
    const file = (address.kind === "provider" ? readProviderFile : readModuleFile)(edit.json) as PackageFile<V>;
    existing = claimVersion(address, file, version, hasSameContent);
    if (existing) {
      const { version: spelling, discovered } = existing;
      edit.amendVersion(spelling, { ...entry, version: spelling, discovered });
      if (repair) edit.record({ action: "version-repaired", version: spelling, detail: repair });
      edit.restore(spelling, "verify");
    } else {
      const history = historyOf(request, file, ports.clock.now());
      lacksDate = request.imported?.released !== undefined && !history.discovered;
      edit.addVersion({ ...entry, ...history, provenance: { publisher: actor, ...request.job } });
      if (source) edit.setHeader({ source });
    }
    if ("signer" in entry && entry.signer !== "none") edit.setHeader({ allow_unsigned: undefined });
  });
  if (!existing)
    return {
      outcome: "published",
      steps: lacksDate ? [...steps, warning("date", DATE_NOT_TAKEN)] : steps,
      pending: changes.some(({ action }) => action === "version-held") || undefined,
    };
  requireNotWithdrawn(request, existing);
  const answer = unchanged(existing, steps);
  return repair ? { ...answer, outcome: "published", steps: [...steps, passed("repair", repair)] } : answer;
}

export function unchanged({ approval }: PackageVersion, steps: Step[]): Publication {
  return { outcome: "unchanged", steps, pending: approval?.state === "pending" || undefined };
}

/** The answer to an upload that was refused. Any other error is thrown again. */
export function refusedPublication(error: unknown): Publication {
  if (!(error instanceof Refusal)) throw error;
  return { outcome: "refused", steps: [failed(error.step, error.message)] };
}
