import { MINUTE } from "../registry/domain/time.ts";
import type { CrawlRecord } from "../registry/ports/crawl-store.ts";
import type { Ports } from "../registry/ports/ports.ts";
import { recordChanges } from "../registry/tree/edit-tree.ts";

/** A failure is an event once another attempt, this much later, has failed too. Stated in docs/operating/notifications.md. */
export const LASTING_AFTER = 10 * MINUTE;

/** Logs that a crawl keeps failing, or with no problem that it works again. */
export function logHealth(ports: Ports, subject: string, problem: string | undefined): Promise<void> {
  const action = problem === undefined ? "crawl-recovered" : "crawl-failing";
  return recordChanges(ports, "crawler", subject, [{ action, detail: problem }]);
}

/** Logs a package's failure once, and its end. A repository that is gone or replaced needs no second attempt. */
export async function logPackageHealth(ports: Ports, record: CrawlRecord, isLost: boolean): Promise<void> {
  const { address, problem, failingSince = Infinity, isFailureLogged } = record;
  const isLasting = isLost || ports.clock.now() - failingSince >= LASTING_AFTER;
  if (isFailureLogged ? problem !== undefined : !isLasting) return;
  await logHealth(ports, address, problem);
  record.isFailureLogged = problem !== undefined || undefined;
}
