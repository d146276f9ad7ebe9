export interface StepOptions {
  actor: string;
  reason?: string;
  /** How long a file must have been without a reference, in milliseconds. */
  grace: number;
  dryRun?: boolean;
}

export interface RemovedFile {
  /** `public`, `private`, an upstream's host, or that with `/cache`. */
  store: string;
  sha256: string;
  size: number;
  /** The package and version, if it was left of a deleted one. */
  deleted?: string;
}

/** What one step of a clean-up did, or in a dry run would do. */
export interface StepReport {
  removed: RemovedFile[];
  /** Files with no reference that are still within their grace period. */
  waiting: { files: number; bytes: number };
  /** How many unfinished uploads and downloads were removed. */
  abandoned: number;
  problems: string[];
}

export function emptyReport(): StepReport {
  return { removed: [], waiting: { files: 0, bytes: 0 }, abandoned: 0, problems: [] };
}
