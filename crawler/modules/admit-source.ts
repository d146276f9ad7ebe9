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

export interface AdmittedSource {
  /** What to record in the version's entry. It has `kept` if a copy was stored. */
  fields: Pick<ModuleVersion, "kept" | "kept_root" | "prefer_git" | "notes">;
  downloadedBytes: number;
}

async function admitArchive(
  { blobs, hasher }: Ports,
  content: ReadableStream<Uint8Array>,
  repository: Repository,
  commit: string,
  keep: boolean,
): Promise<AdmittedSource> {
  await using staged = await blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, "The source")));
  const offered = { content: { tar: await staged.stream() }, folder: "*" };
  const { folder, differences } = await admitModule(hasher, offered).catch((error: unknown) => {
    throw error instanceof DamagedArchive ? new SourceError("flaky", `The archive of ${commit} is damaged.`) : error;
  });
  if (!KEPT_ROOT.test(folder)) throw badArchive(`The archive's top folder ${quoted(folder)} has no plain name.`);
  const downloadedBytes = staged.size;
  if (!keep) return { fields: {}, downloadedBytes };
  await staged.keep();
  const copy = { kept: keptReference(staged.sha256), kept_root: folder };
  if (differences.length === 0) return { fields: copy, downloadedBytes };
  const note = "Its repository is private, so its host's archive is served, without submodules or export-ignore files.";
  return { fields: repository.isPrivate ? { ...copy, notes: [note] } : { ...copy, prefer_git: true }, downloadedBytes };
}

/**
 * Puts a commit's files through the gate, and with `keep` stores a copy. Throws a `Refusal` if clients could not use
 * the version. One that they can clone, but of which no copy can be made, gets a note instead.
 */
export async function admitSource(
  { run, client }: Visit,
  repository: Repository,
  commit: string,
  { keep }: { keep: boolean },
): Promise<AdmittedSource> {
  try {
    return await client.archive(repository, commit, (tar) => admitArchive(run.ports, tar, repository, commit, keep));
  } catch (error) {
    if (!(error instanceof Refusal || (error instanceof RegistryError && error.code === "too-large"))) throw error;
    if (!repository.isPrivate) return { fields: { notes: [`${error.message} No copy is kept.`] }, downloadedBytes: 0 };
    const code = error instanceof Refusal ? error.code : "too-large";
    throw new Refusal(code, `${error.message} Its repository is private, so it cannot be installed.`);
  }
}
