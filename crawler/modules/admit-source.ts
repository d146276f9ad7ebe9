import pRetry, { type Options } from "p-retry";
import { limitedTo } from "../../registry/domain/bytes.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import type { GitRemote } from "../../registry/domain/git/protocol.ts";
import { keptReference } from "../../registry/domain/kept-files.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { KEPT_ROOT, type ModuleVersion } from "../../registry/domain/package-schema.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { admitModule } from "../../registry/verify/admit-module.ts";
import { GitUnavailable } from "../../registry/verify/git-archive.ts";
import { DamagedArchive } from "../../registry/verify/module-archive.ts";
import { NoFaithfulCopy } from "../../registry/verify/module-files.ts";
import { SourceError } from "../sources/errors.ts";
import type { Repository } from "../sources/model.ts";
import type { Visit } from "../visit.ts";
import { requirePack } from "./commit-files.ts";

export interface AdmittedSource {
  /**
   * What to record in the version's entry. It has `kept` if a copy was stored. With `keep` it has every field, so that
   * it also clears what an earlier copy left.
   */
  fields: Pick<ModuleVersion, "kept" | "kept_root" | "kept_tree" | "prefer_git" | "notes">;
  downloadedBytes: number;
  /** No copy was made because git or the host gave no answer, so another attempt may make one. */
  isInconclusive?: boolean;
  /** The host gave out the files of a public package only with the registry's credentials. */
  needsCredentials?: boolean;
}

export interface SourceOptions {
  /** Stores a copy. */
  keep: boolean;
  /** Clients may be using the version already. */
  isListed?: boolean;
  /** The folder of a monorepo's module, or "" if that is the root. */
  directory?: string;
}

type Downloader = Pick<Visit, "run" | "client">;

export const NO_COPY = { kept: undefined, kept_root: undefined, kept_tree: undefined, prefer_git: undefined };

/** A download can be cut short without an error. */
const RETRIES: Options = { retries: 3, minTimeout: 200, shouldRetry: ({ error }) => error instanceof DamagedArchive };

async function admitCommit(
  { run, client }: Downloader,
  repository: Repository,
  commit: string,
  { keep, isListed, directory }: SourceOptions,
  onDownload: (bytes: number) => void,
): Promise<AdmittedSource["fields"]> {
  const hostArchive = client.hasScarceArchives ? undefined : client.archive;
  // A public package's copy is served to anyone.
  const anonymously = keep && !run.ports.isPrivate;
  const remote: GitRemote = {
    ...client.git.remote(repository, { anonymously: anonymously && !hostArchive }),
    treeOf: async (id) => client.gitApi?.treeOf(repository, id),
  };
  await using archive = await (hostArchive?.(
    repository,
    commit,
    (content) => run.ports.blobs.stage(content.pipeThrough(limitedTo(LIMITS.archiveBytes, "The source"))),
    { anonymously },
  ) ?? requirePack(run.ports, { remote, commit }));
  onDownload(archive.size);
  const offered = {
    archive,
    folder: directory ? `*/${directory}` : "*",
    route: "crawl",
    ...(hostArchive ? { git: { remote, commit } } : { packOf: { remote, commit } }),
    checksOnly: !keep,
  } as const;
  const [isInMonorepo, isNarrowed] = [directory !== undefined, run.ports.isPrivate && Boolean(directory)];
  await using admitted = await admitModule(run.ports, { ...offered, isListed, isInMonorepo, isNarrowed });
  const { copy, folder, tree } = admitted;
  if (!KEPT_ROOT.test(folder))
    throw new NoFaithfulCopy(`The archive's top folder ${quoted(folder)} has no plain name.`);
  if (!keep) return {};
  // What a copy has beyond the archive came from git or Git LFS.
  onDownload(Math.max(0, copy.size - archive.size));
  await copy.keep();
  return { ...NO_COPY, kept: keptReference(copy.sha256), kept_root: folder, kept_tree: tree, notes: undefined };
}

function rulesOutCopyOnly(error: unknown): error is Refusal | RegistryError {
  const isVerdict = error instanceof Refusal || error instanceof RegistryError;
  return error instanceof NoFaithfulCopy || (isVerdict && error.code === "too-large");
}

/**
 * Puts a commit's files through the gate, and with `keep` stores a copy. Throws a `Refusal` if clients could not use
 * the version. One that they can clone, but of which no copy can be made, gets a note instead.
 */
export async function admitSource(
  visit: Downloader,
  repository: Repository,
  commit: string,
  options: SourceOptions,
): Promise<AdmittedSource> {
  let downloadedBytes = 0;
  const { run, client } = visit;
  const admitWith = (client: Downloader["client"]): Promise<AdmittedSource["fields"]> =>
    admitCommit({ run, client }, repository, commit, options, (bytes) => {
      downloadedBytes += bytes;
    });
  const admit = (): Promise<AdmittedSource["fields"]> =>
    admitWith(client).catch((error: unknown) => {
      // An archive may hold larger files than a pack from git.
      if (!client.hasScarceArchives || !(error instanceof Refusal) || error.code !== "too-large") throw error;
      return admitWith({ ...client, hasScarceArchives: false });
    });
  try {
    const fields = await pRetry(admit, { ...RETRIES, signal: run.signal });
    return { fields, downloadedBytes };
  } catch (error) {
    if (error instanceof DamagedArchive) throw new SourceError("flaky", `The archive of ${commit} is damaged.`);
    if (!rulesOutCopyOnly(error)) throw error;
    // A clone fails without the directory, so a version is listed only once that has been seen.
    const isUnseen =
      options.directory && !options.isListed && (error instanceof GitUnavailable || !(error instanceof NoFaithfulCopy));
    if (!repository.isPrivate && !isUnseen) {
      const fields = { ...(options.keep && NO_COPY), notes: [`${error.message} No copy is kept.`] };
      return { fields, downloadedBytes, isInconclusive: error instanceof GitUnavailable };
    }
    if (error instanceof GitUnavailable) throw new SourceError("refused", error.message);
    const code = error instanceof Refusal ? error.code : "too-large";
    const why = repository.isPrivate
      ? "Its repository is private, so it cannot be installed."
      : "So its directory cannot be checked. Upload it with `publish module`.";
    throw new Refusal(code, `${error.message} ${why}`);
  }
}
