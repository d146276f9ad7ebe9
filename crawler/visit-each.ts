import PQueue from "p-queue";
import type { Address } from "../registry/domain/address.ts";
import type { Progress } from "../registry/ports/runtime.ts";
import { crawlPackage, type PackageOutcome } from "./crawl-package.ts";
import { reportOutcome } from "./report.ts";
import type { Run } from "./run.ts";
import { DEFAULT_CONCURRENCY } from "./schedule/sweep.ts";
import { isOutage } from "./schedule/sweep-outcome.ts";
import type { VisitMode } from "./visit.ts";

/** Visits the named packages in full and reports on each. It stops early only if GitHub cannot be used at all. */
export async function visitEach(
  run: Run,
  addresses: readonly Address[],
  mode: VisitMode = {},
  onProgress?: Progress,
): Promise<PackageOutcome[]> {
  const outcomes: PackageOutcome[] = [];
  let isHopeless = false;
  await new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll(
    addresses.map((address) => async () => {
      if (isHopeless || run.signal.aborted) return;
      const outcome = await crawlPackage(run, address, mode);
      reportOutcome(run.ports.log, outcome);
      isHopeless ||= isOutage(run, outcome.error);
      outcomes.push(outcome);
      onProgress?.(outcomes.length, addresses.length);
    }),
  );
  return outcomes;
}
