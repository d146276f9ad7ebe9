import { limitedTo } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { KEPT_ROOT, keptReference, type ModuleVersion } from "../../registry/domain/package-file.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import type { Ports } from "../../registry/ports/ports.ts";
import { admitModule } from "../../registry/verify/admit-module.ts";
import { badArchive, DamagedArchive } from "../../registry/verify/module-archive.ts";
import { SourceError } from "../sources/errors.ts";
import type { Repository } from "../sources/model.ts";
import type { Visit } from "../visit.ts";

type KeptFields = Pick<ModuleVersion, "kept" | "kept_root" | "prefer_git" | "notes">;

async function keepAdmitted(
  { blobs, hasher }: Ports,
  content: ReadableStream<Uint8Array>,
  repository: Repository,
  commit: string,
): Promise<KeptFields> {
  await using staged = await blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, "The source")));
  const offered = { content: { tar: await staged.stream() }, folder: "*" };
  const { folder, differences } = await admitModule(hasher, offered).catch((error: unknown) => {
    throw error instanceof DamagedArchive ? new SourceError("flaky", `The archive of ${commit} is damaged.`) : error;
  });
  if (!KEPT_ROOT.test(folder)) throw badArchive(`The archive's top folder ${quoted(folder)} has no plain name.`);
  await staged.keep();
  const copy = { kept: keptReference(staged.sha256), kept_root: folder };
  if (differences.length === 0) return copy;
  const note = "Its repository is private, so its host's archive is served, without submodules or export-ignore files.";
  return repository.isPrivate ? { ...copy, notes: [note] } : { ...copy, prefer_git: true };
}

/** Stores a commit's files, and returns what to record. A source that the gate refuses is noted instead. */
export async function keepSource({ run, client }: Visit, repository: Repository, commit: string): Promise<KeptFields> {
  try {
    return await client.archive(repository, commit, (content) => keepAdmitted(run.ports, content, repository, commit));
  } catch (error) {
    if (!(error instanceof Refusal || (error instanceof RegistryError && error.code === "too-large"))) throw error;
    return { notes: [`${error.message} No copy is kept.`] };
  }
}
