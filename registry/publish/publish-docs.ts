import { isReadme } from "../docs/doc-files.ts";
import { findDocs } from "../docs/find-docs.ts";
import { packProviderDocs } from "../docs/pack-docs.ts";
import { filesInArchive, type SourceFiles } from "../docs/source-files.ts";
import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { limitedTo } from "../domain/bytes.ts";
import { RegistryError } from "../domain/errors.ts";
import { keptHash, keptReference } from "../domain/kept-files.ts";
import { isUploaded } from "../domain/package-entry.ts";
import { type PackageFile, readProviderFile } from "../domain/package-file.ts";
import type { ProviderVersion } from "../domain/package-schema.ts";
import { type Publication, UPLOAD_LIMITS } from "../domain/publication.ts";
import { passed, warning } from "../domain/steps.ts";
import { distinctVersions } from "../domain/version.ts";
import type { Blobs, StagedBlob } from "../ports/blobs.ts";
import type { Partition } from "../ports/partition.ts";
import { refreshEntry } from "../search/follow-tree.ts";
import { editPackage } from "../tree/edit-tree.ts";
import { servedTree } from "../tree/losses.ts";
import { needsApproval, readProvider } from "../tree/read-tree.ts";
import { checkStoredFiles } from "../verify/staging.ts";
import { type PublishRequest, requireNotWithdrawn, requirePublishable, unchanged } from "./record-version.ts";

const WARNINGS_SHOWN = 20;
const REMEDY = "Send a tar.gz with README.md and docs/ or website/docs/ at its top.";

type Request = PublishRequest<ProviderAddress>;

function uploadedEntry(request: Request, file: PackageFile<ProviderVersion> | undefined): ProviderVersion {
  const name = `${formatAddress(request.address)} ${request.version}`;
  const entry = distinctVersions(file?.versions ?? []).get(request.version);
  if (!entry) throw new RegistryError("not-found", `${name} is not published. Publish it first, and then its docs.`);
  if (!isUploaded(entry))
    throw new RegistryError("conflict", `${name} was crawled, so its docs are read from its repository.`);
  requireNotWithdrawn(request, entry);
  return entry;
}

async function* filesSent(staged: StagedBlob): SourceFiles {
  const unreadable = (error: unknown): never => {
    if (error instanceof RegistryError && error.code === "too-large") throw error;
    throw new RegistryError("invalid-file", `The docs cannot be unpacked. ${REMEDY}`);
  };
  const archive = await staged.stream();
  try {
    for await (const file of filesInArchive({ archive, root: "" }))
      yield { ...file, read: () => file.read().catch(unreadable) };
  } catch (error) {
    unreadable(error);
  }
}

/** A README alone may give way to docs, and so may a file that is lost. */
async function hasPages(blobs: Blobs, kept: string): Promise<boolean> {
  const sha256 = keptHash(kept);
  const archive = (await checkStoredFiles(blobs, [{ sha256 }])) && (await blobs.open(sha256));
  if (archive) for await (const { path } of filesInArchive({ archive, root: "" })) if (!isReadme(path)) return true;
  return false;
}

/** Adds docs to an uploaded provider's version. Only the files that its pages show are kept. */
export async function publishDocs(
  partition: Partition,
  request: Request,
  content: ReadableStream<Uint8Array>,
): Promise<Publication> {
  const { ports } = partition;
  const { address, version, actor, isAdmin } = request;
  const refusal = (why: string): RegistryError =>
    new RegistryError("conflict", `${formatAddress(address)} ${version} ${why}`);
  await requirePublishable(ports, request);
  const earlier = uploadedEntry(request, await readProvider(ports.tree, address));
  await using sent = await ports.blobs.stage(content.pipeThrough(limitedTo(UPLOAD_LIMITS.requestBytes, "The archive")));
  const { archive, paths, notes } = packProviderDocs(filesSent(sent));
  await using staged = await ports.blobs.stage(archive);
  if (paths.length === 0)
    throw new RegistryError("invalid-file", `${notes[0] ?? "The archive has no docs."} ${REMEDY}`);

  const kept = keptReference(staged.sha256);
  const isSame = earlier.kept_docs === kept;
  if (isSame && (await checkStoredFiles(ports.blobs, [staged]))) return unchanged(earlier, []);
  const isReviewed = !isSame && !isAdmin && (await needsApproval(servedTree(ports), address.namespace));
  function requireOpen({ kept_docs, approval }: ProviderVersion): void {
    if (kept_docs !== earlier.kept_docs && kept_docs !== kept) throw refusal("got other docs meanwhile.");
    if (isReviewed && approval?.state !== "pending")
      throw refusal("is already listed, and its namespace needs approval. Have one of its admins add the docs.");
  }
  if (!isSame && earlier.kept_docs && (await hasPages(ports.blobs, earlier.kept_docs)))
    throw refusal("has docs already, and they never change. Publish a new version.");
  requireOpen(earlier);
  await request.confirmPartition?.();
  await staged.keep();
  let entry = earlier;
  await editPackage(ports, address, { actor }, (edit) => {
    entry = uploadedEntry(request, readProviderFile(edit.json));
    requireOpen(entry);
    edit.amendVersion(entry.version, { kept_docs: kept });
  });

  const steps = notes.slice(0, WARNINGS_SHOWN).map((note) => warning("docs", note));
  const answer = unchanged(entry, [...steps, passed("docs", `Files stored: ${paths.length}.`)]);
  // Now, so that search finds its resources before anyone has opened its page.
  if (!answer.pending && partition.isReady())
    await findDocs(partition, address, version).then(() => refreshEntry(partition, address));
  return { ...answer, outcome: "published" };
}
