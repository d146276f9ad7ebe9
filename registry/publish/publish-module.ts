import type { ModuleAddress } from "../domain/address.ts";
import { limitedTo } from "../domain/bytes.ts";
import { keptReference } from "../domain/kept-files.ts";
import type { ModuleVersion } from "../domain/package-schema.ts";
import { claimVersion, type Publication, UPLOAD_LIMITS } from "../domain/publication.ts";
import { isoTime } from "../domain/time.ts";
import type { Ports } from "../ports/ports.ts";
import { readModule } from "../tree/read-tree.ts";
import { admitModule } from "../verify/admit-module.ts";
import {
  FILES_REPAIRED,
  isInOrder,
  type PublishRequest,
  recordVersion,
  requirePublishable,
  unchanged,
} from "./record-version.ts";

/** Publishes a tar.gz whose folder `root` is the module. Nothing is stored if it throws a `Refusal`. */
export async function publishModule(
  ports: Ports,
  request: PublishRequest<ModuleAddress>,
  content: ReadableStream<Uint8Array>,
  root = "",
): Promise<Publication> {
  const { address, version } = request;
  await requirePublishable(ports, request);
  await using staged = await ports.blobs.stage(
    content.pipeThrough(limitedTo(UPLOAD_LIMITS.requestBytes, "The archive")),
  );
  await using admitted = await admitModule(ports, { archive: staged, folder: root, route: "upload" });
  const { copy, steps, contentHash } = admitted;
  const entry: ModuleVersion = {
    version,
    discovered: isoTime(ports.clock.now()),
    kept: keptReference(copy.sha256),
    kept_root: root || undefined,
    uploaded_content: keptReference(contentHash as string),
  };
  const hasSameContent = (other: ModuleVersion): boolean => other.uploaded_content === entry.uploaded_content;
  const existing = claimVersion(address, await readModule(ports.tree, address), version, hasSameContent);
  // Earlier releases stored an archive as it came, whatever its modes.
  const isUnusable = copy !== staged && existing?.kept === keptReference(staged.sha256);
  if (existing && !isUnusable && (await isInOrder(ports, request, existing))) return unchanged(existing, steps);
  await request.confirmPartition?.();
  await copy.keep();
  return await recordVersion(ports, request, entry, hasSameContent, { steps, repair: existing && FILES_REPAIRED });
}
