import { Refusal } from "../../registry/domain/refusal.ts";
import { isFailure } from "../sources/errors.ts";
import type { Repository } from "../sources/model.ts";
import { SourceSession } from "../sources/session.ts";
import type { Visit } from "../visit.ts";
import { type AdmittedSource, admitSource } from "./admit-source.ts";

export const shortCommit = (commit: string): string => commit.slice(0, 12);

/** Clients clone from such a host with their own credentials. A copy would give its files to anyone. */
async function admitBehindSignIn(
  { run, source }: Visit,
  repository: Repository,
  commit: string,
): Promise<AdmittedSource> {
  const { client } = new SourceSession(source, run.signal, { readsPrivate: true });
  const admitted = await admitSource({ run, client }, repository, commit, { keep: false });
  return { ...admitted, fields: { notes: ["Its host lets nobody download without signing in. No copy is kept."] } };
}

/** The gate's result for a commit. Any other failure is thrown. */
export function checkCommit(
  visit: Visit,
  repository: Repository,
  commit: string,
  keep: boolean,
): Promise<AdmittedSource | Refusal> {
  return admitSource(visit, repository, commit, { keep })
    .catch((error: unknown) => {
      if (!isFailure(error, "sign-in") || !visit.source.hasCredentials || visit.run.ports.isPrivate) throw error;
      return admitBehindSignIn(visit, repository, commit);
    })
    .catch((error: unknown) => {
      if (error instanceof Refusal) return error;
      throw error;
    });
}
