// A backup is a tar.gz. Its first entry is the label, and the others are under `data/` and `state/`.

export const LABEL = "tofu-registry-backup.json";
export const FORMAT = 1;

export interface Totals {
  files: number;
  bytes: number;
}
