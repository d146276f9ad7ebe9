import { chunk, memoize } from "es-toolkit";
import type { ModuleVersion } from "../../registry/domain/package-schema.ts";
import { Refusal } from "../../registry/domain/refusal.ts";
import { DAY, isoTime } from "../../registry/domain/time.ts";
import { attemptDownloads } from "../attempt-downloads.ts";
import { type NewTag, newTags } from "../new-tags.ts";
import type { Repository, Tag } from "../sources/model.ts";
import type { Visit } from "../visit.ts";
import type { AdmittedSource } from "./admit-source.ts";
import { checkCommit, shortCommit } from "./check-commit.ts";

/** A commit never changes, so only another release of the registry can judge it otherwise. */
const REFUSAL_LASTS = 30 * DAY;

/** All that the gate's verdict on a tag rests on. */
function inputsOf({ file }: Visit, { commit }: NewTag): string {
  return file.directory === undefined ? commit : `${commit} ${file.directory}`;
}

function record(visit: Visit<ModuleVersion>, tag: NewTag, result: AdmittedSource | Refusal): void {
  const { memory, file, tagPrefix } = visit;
  const { name, commit } = tag;
  if (result instanceof Refusal) {
    visit.refuse(name, result, { inputs: inputsOf(visit, tag), attempts: 1, retryAt: visit.now + REFUSAL_LASTS });
    return;
  }
  const place = { ...(tagPrefix && { tag: tagPrefix + name }), ...(file.directory && { directory: file.directory }) };
  visit.add({ version: name, commit, ...place, discovered: isoTime(visit.now), ...result.fields });
  memory.assets ??= {};
  if (!result.isInconclusive) memory.assets[name] = shortCommit(commit);
}

/** Puts a module's new tags through the gate, newest first, and lists those that pass, pinned to their commits. */
export async function admitNewTags(
  visit: Visit<ModuleVersion>,
  repository: Repository,
  tags: readonly Tag[],
): Promise<void> {
  const { mode, run } = visit;
  const candidates = newTags(visit, tags).filter(
    (tag) => (visit.earlierRefusal(tag.version, inputsOf(visit, tag))?.retryAt ?? 0) <= visit.now,
  );
  const directory = visit.file.directory ?? (visit.tagPrefix && "");
  // Several tags may share a commit.
  const checkOnce = memoize(async (commit: string) => {
    const result = await checkCommit(visit, repository, commit, {
      keep: visit.keepsArchives,
      directory,
    });
    visit.history.countVersion(result instanceof Refusal ? 0 : result.downloadedBytes);
    return result;
  });
  const waiting: string[] = [];
  for (const group of chunk(candidates, run.ports.hasher.archivesAtOnce ?? 1)) {
    const results = new Map<NewTag, AdmittedSource | Refusal>();
    const check = (tag: NewTag): Promise<void> =>
      attemptDownloads(visit, tag.version, tag.commit, async () => {
        results.set(tag, await checkOnce(tag.commit));
      });
    if (!visit.history.isSpent) await Promise.all(group.map(check));
    // In order, since of two versions that clients cannot tell apart the first is listed.
    for (const tag of group) {
      const result = results.get(tag);
      if (result) record(visit, tag, result);
      else waiting.push(tag.version);
    }
  }
  if (!mode.reindex) visit.leaveWaiting(waiting);
}
