import { Refusal } from "../../registry/domain/refusal.ts";
import { isFailure } from "../sources/errors.ts";
import type { Repository } from "../sources/model.ts";
import { SourceSession } from "../sources/session.ts";
import type { Visit } from "../visit.ts";
import { type AdmittedSource, admitSource, type SourceOptions } from "./admit-source.ts";

export const shortCommit = (commit: string): string => commit.slice(0, 12);

/** Checks a public package's commit with the registry's credentials. A copy would give its files to anyone. */
async function admitWithoutCopy(
  visit: Visit,
  repository: Repository,
  commit: string,
  options: SourceOptions,
  error: unknown,
): Promise<AdmittedSource> {
  const { run, source } = visit;
  const checksOnly = { ...options, keep: false };
  if (isFailure(error, "sign-in") && source.hasCredentials) {
    const { client } = new SourceSession(source, run.signal, { readsPrivate: true });
    const admitted = await admitSource({ run, client }, repository, commit, checksOnly);
    const notes = ["Its host lets nobody download without signing in. No copy is kept."];
    return { ...admitted, fields: { notes }, needsCredentials: true };
  }
  if (!options.keep || !isFailure(error, "missing", "refused")) throw error;
  const admitted = await admitSource(visit, repository, commit, checksOnly);
  return {
    ...admitted,
    fields: { notes: [`${error.message} No copy is kept.`] },
    isInconclusive: true,
    needsCredentials: true,
  };
}

/** The gate's result for a commit. Any other failure is thrown. */
export function checkCommit(
  visit: Visit,
  repository: Repository,
  commit: string,
  options: SourceOptions,
): Promise<AdmittedSource | Refusal> {
  return admitSource(visit, repository, commit, options)
    .catch((error: unknown) => {
      if (visit.run.ports.isPrivate) throw error;
      return admitWithoutCopy(visit, repository, commit, options, error);
    })
    .catch((error: unknown) => {
      if (error instanceof Refusal) return error;
      throw error;
    });
}
