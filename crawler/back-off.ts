import { MINUTE } from "../registry/domain/time.ts";

/** The pause after this many failures in a row. */
export function backOff(failures: number, longest: number): number {
  return Math.min(15 * MINUTE * 2 ** (failures - 1), longest);
}
