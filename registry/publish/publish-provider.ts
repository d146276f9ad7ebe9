import type { ProviderAddress } from "../domain/address.ts";
import type { ProviderVersion } from "../domain/package-file.ts";
import { claimVersion, type ProviderUpload, type Publication } from "../domain/publication.ts";
import { Refusal } from "../domain/refusal.ts";
import { failed } from "../domain/steps.ts";
import { requiresSignature } from "../domain/trust.ts";
import { readKeyring, readProvider } from "../tree/read-tree.ts";
import { type AdmissionRules, admitRelease } from "../verify/admit-release.ts";
import { hasSameZips, keepRelease } from "../verify/keep-release.ts";
import type { Release } from "../verify/release.ts";
import {
  hasEveryFile,
  type PublishPorts,
  type PublishRequest,
  recordVersion,
  requirePublishable,
} from "./record-version.ts";
import { MissingPart, type UploadedParts } from "./uploaded-parts.ts";

async function admit(
  ports: PublishPorts,
  request: PublishRequest<ProviderAddress>,
  release: Release,
): Promise<Publication> {
  const { address, version } = request;
  const { aliases } = await requirePublishable(ports, request);
  const file = await readProvider(ports.tree, address);
  const keyring = await readKeyring(ports.tree, address, aliases);
  const signature = requiresSignature(file ?? { hasSignedVersion: false }, keyring) ? "required" : "optional";
  const rules: AdmissionRules = { keyring, signature, archives: "skip", completeUntil: Infinity };

  // Judging without the zips first spares their upload when the answer does not depend on them.
  const preview = await admitRelease(ports, release, rules);
  if ("refusal" in preview) return { outcome: "refused", steps: preview.steps };
  const hasSameContent = (other: ProviderVersion): boolean =>
    hasSameZips(other, preview.record) && other.protocols.join() === preview.record.protocols.join();
  const existing = claimVersion(address, file, version, hasSameContent);
  if (existing && (await hasEveryFile(ports, existing))) return { outcome: "unchanged", steps: [] };

  const admission = await admitRelease(ports, release, { ...rules, archives: "hash" });
  if ("refusal" in admission) return { outcome: "refused", steps: admission.steps };
  const entry = await keepRelease(ports.blobs, release.assets, { ...admission.record, version });
  return { outcome: await recordVersion(ports, request, entry, hasSameContent), steps: admission.steps };
}

/**
 * Puts uploaded parts through the gate and lists them as one version. While parts are missing it changes nothing,
 * and names those that it needs next: the small files first, then the zips.
 */
export async function publishProvider(
  ports: PublishPorts,
  request: PublishRequest<ProviderAddress>,
  parts: UploadedParts,
  upload: ProviderUpload,
  spelling: string,
): Promise<Publication> {
  const assemble = (): ReturnType<UploadedParts["assemble"]>[] => upload.files.map((file) => parts.assemble(file));
  let publication: Publication;
  try {
    const assets = await Promise.all(assemble());
    publication = await admit(ports, request, { provider: request.address.name, version: spelling, assets });
  } catch (error) {
    if (error instanceof MissingPart) {
      const lacking = (await Promise.all(assemble())).filter(({ missing }) => missing.length > 0);
      const small = lacking.filter(({ name }) => !/\.zip$/i.test(name));
      const missing = new Set((small.length > 0 ? small : lacking).flatMap((asset) => asset.missing));
      return { outcome: "incomplete", steps: [], missing: [...missing] };
    }
    if (!(error instanceof Refusal)) throw error;
    publication = { outcome: "refused", steps: [failed(error.step, error.message)] };
  }
  await parts.remove(upload);
  return publication;
}
