import { isoTime } from "../domain/time.ts";
import type { Damage, LostFile } from "../ports/damage-store.ts";
export interface DamageStatus {
  address: string;
  version: string;
  files: LostFile[];
  problem: string;
  since: string;
}

const FILES_NAMED = 3;

export function describeLostFiles(files: readonly LostFile[], verb: "is" | "was" = "is"): string {
  const named = files.slice(0, FILES_NAMED).map(({ name, condition }) => `Its ${name} ${verb} ${condition}.`);
  const more = files.length - named.length;
  return [...named, ...(more > 0 ? [`So ${verb === "is" ? "are" : "were"} ${more} more files.`] : [])].join(" ");
}

export function damageStatusOf({ subject, version, files, isUnlisted, remedy, since }: Damage): DamageStatus {
  const what = describeLostFiles(files) || "Stored files are damaged or missing.";
  const problem = `${what} ${isUnlisted ? "It is not listed. " : ""}${remedy}`;
  return { address: subject, version, files, problem, since: isoTime(since) };
}

export function describeDamage({ address, version, problem }: DamageStatus): string {
  return `${`${address} ${version}`.trim()}: ${problem}`;
}
