import { limitedTo } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { keptReference, type ModuleVersion } from "../../registry/domain/package-file.ts";
import { tarGzEntries } from "../../registry/domain/tar.ts";
import type { StagedBlob } from "../../registry/ports/blobs.ts";
import { SourceError } from "../sources/errors.ts";
import type { Repository } from "../sources/model.ts";
import type { Visit } from "../visit.ts";

type KeptFields = Pick<ModuleVersion, "kept" | "kept_root" | "prefer_git" | "notes">;

/** Reads the archive to its end, which also proves that it is whole. */
async function inspect(archive: StagedBlob): Promise<{ root: string; differsFromGit: boolean }> {
  const entries = tarGzEntries(await archive.stream(), LIMITS.unpackedBytes, "The unpacked source");
  const roots = new Set<string>();
  let count = 0;
  let differsFromGit = false;
  for await (const { header, body } of entries) {
    if (++count > LIMITS.archiveEntries) {
      throw new RegistryError("too-large", `The source has more than ${LIMITS.archiveEntries} files.`);
    }
    roots.add(header.name.split("/", 1)[0] ?? "");
    // Archives lack submodules and export-ignored files, and clients unpack a link as an empty file.
    const mayIgnore = header.name.endsWith("/.gitattributes") && header.size < LIMITS.checksumsBytes;
    if (mayIgnore) differsFromGit ||= /export-(ignore|subst)/.test(await new Response(body).text());
    differsFromGit ||= header.type === "symlink" || header.name.endsWith("/.gitmodules");
  }
  const [root] = roots;
  if (roots.size === 1 && root && /^\w[\w.-]*$/.test(root)) return { root, differsFromGit };
  throw new Error("The archive has no single wrapper folder.");
}

/** Stores a commit's files, and returns what to record. A source over the limits is noted instead. */
export async function keepSource({ run, client }: Visit, repository: Repository, commit: string): Promise<KeptFields> {
  try {
    return await client.archive(repository, commit, async (content) => {
      const staged = await run.ports.blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, "The source")));
      try {
        const { root, differsFromGit } = await inspect(staged).catch((error: unknown) => {
          throw error instanceof RegistryError
            ? error
            : new SourceError("flaky", `The archive of ${commit} is damaged.`);
        });
        await staged.keep();
        const copy = { kept: keptReference(staged.sha256), kept_root: root };
        if (!differsFromGit) return copy;
        const note =
          "Its repository is private, so its host's archive is served, without submodules or export-ignore files.";
        return repository.isPrivate ? { ...copy, notes: [note] } : { ...copy, prefer_git: true };
      } finally {
        await staged.discard();
      }
    });
  } catch (error) {
    if (!(error instanceof RegistryError) || error.code !== "too-large") throw error;
    return { notes: [`${error.message} No copy is kept.`] };
  }
}
