import type { SweepReport } from "../../registry/ports/crawl-tasks.ts";

export function describeSweep(sweep: SweepReport): string {
  const { packages, skipped, added, held, refused, withdrawn, failed, fallbacks, requests } = sweep;
  const sentences = [
    `Checked ${packages - skipped} packages in ${requests} requests: ${added} versions listed, ${refused} refused, ${withdrawn} withdrawn, ${failed} failures.`,
    held && `${held} new versions wait for approval.`,
    skipped > 0 && `${skipped} were not reached, and come first next time.`,
    fallbacks && `GraphQL gave no answer for ${fallbacks}, so git was asked.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
