// A backup is a tar.gz. Its first entry is the label, and the others are under `data/` and `state/`.

export const LABEL = "tofu-registry-backup.json";
export const FORMAT = 1;

/** Folders that `restore` makes, in the data folder and in the state folder. */
export const DRAFT_PREFIX = ".restore-";
export const SET_ASIDE_PREFIX = ".replaced-";

export interface Totals {
  files: number;
  bytes: number;
}
