import type { Administration, OutputOf } from "../registry/admin/administration.ts";
import { output } from "./output.ts";

/** Removes the files of deleted versions, where tombstones have just arrived. Returns whether all of that was done. */
export async function finishDeletionsAt(admin: Administration): Promise<boolean> {
  let isDone = true;
  for (let cursor: string | undefined = ""; cursor !== undefined; ) {
    const step: OutputOf<"cleanUp"> = await admin.cleanUp({ deletions_only: true, grace_seconds: 0, cursor });
    for (const { deleted, sha256 } of step.removed) output.info(`Removed sha256:${sha256}, of the deleted ${deleted}.`);
    for (const problem of step.problems) output.error(`${problem} Then run \`clean-up\`.`);
    isDone &&= step.problems.length === 0;
    cursor = step.cursor;
  }
  return isDone;
}
