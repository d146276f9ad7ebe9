import * as z from "zod";
import type { Name } from "../domain/address.ts";
import type { AuditEvent } from "./audit-log.ts";

/** What a visit does beyond listing new versions. */
export interface VisitPurpose {
  /** Checks every listed version afresh, and fills in what imported ones lack. */
  audit?: boolean;
  /** Listed versions, by their canonical spellings, to copy from their host if they have no whole kept copy. */
  wished?: readonly string[];
  /** A listed version to put through the gate again, replacing its record. */
  reindex?: { version: string; reason: string };
}

/** The packages to read in full: these, those of an owner's repositories, or all that some grants' targets cover. */
export type VisitWork = { purpose?: VisitPurpose } & (
  | { kind: "packages"; packages: string[] }
  /** `owner` is the namespace. Without `group`, it also names the account on the default source. */
  | { kind: "owner"; owner: Name; group?: { host: string; path: string }; only?: string[] }
  | { kind: "within"; isDiscovered?: boolean }
);

export type CrawlWork = VisitWork | { kind: "sweep"; providerNamespace?: string; moduleNamespace?: string };

const messageSchema = z.object({
  level: z.enum(["info", "warn", "error"]),
  text: z.string(),
  fields: z.record(z.string(), z.unknown()).optional(),
});

export const visitReportSchema = z.object({
  package: z.string(),
  listed: z.number().describe("How many versions are listed now."),
  pending: z.number().describe("How many wait for approval."),
  refused: z.number(),
  waiting: z.number().describe("How many a later crawl checks."),
  messages: z.array(messageSchema).describe("What the visit changed, as `crawl` prints it."),
  drift: z.array(z.object({ version: z.string(), reason: z.string(), withdrawn: z.boolean() })),
  foreign: z.number().describe("Listed versions on another host, which were not checked."),
  error: z.string().optional().describe("What could not be done."),
  lost: z.boolean().describe("The repository is gone or replaced, which `error` describes."),
});
export type VisitReport = z.infer<typeof visitReportSchema>;

export const sweepReportSchema = z.object({
  packages: z.number(),
  skipped: z.number().describe("Not reached."),
  added: z.number(),
  held: z.number().optional().describe("New versions that wait for approval."),
  refused: z.number(),
  withdrawn: z.number(),
  failed: z.number(),
  fallbacks: z.number().optional(),
  requests: z.number(),
  problem: z.string().optional().describe("Why the sweep as a whole failed."),
});
export type SweepReport = z.infer<typeof sweepReportSchema>;

/** What the attempts at a package have found before they were cut short. */
export type PartialVisit = Pick<VisitReport, "messages" | "drift"> & { rechecked: string[] };

/** A crawl that someone has asked for. A server keeps it until it is done, whatever becomes of the request. */
export interface CrawlTask {
  id: string;
  actor: string;
  askedAt: number;
  /** The targets that one must administer to follow it. */
  targets: string[];
  work: CrawlWork;
  state: "queued" | "running" | "done";
  /** How many packages are done, as last saved, and how many there are. */
  done: number;
  total: number;
  /** The attempts begun since one got further. */
  stalls: number;
  partial?: Record<string, PartialVisit>;
  sweep?: SweepReport;
  /** Why it ended early. */
  error?: string;
}

export interface CrawlTasks {
  /** Logs the events in the same transaction. */
  add(task: CrawlTask, events?: readonly AuditEvent[]): Promise<void>;
  get(id: string): Promise<CrawlTask | undefined>;
  /** Those that are not done, oldest first. */
  open(): Promise<(Pick<CrawlTask, "id" | "actor"> & Pick<CrawlWork, "kind">)[]>;
  /** Does nothing to a task that is done. */
  save(task: CrawlTask): Promise<void>;
  /** A package's first report stays. */
  addReport(id: string, report: VisitReport): Promise<void>;
  /** In the order that they were added. */
  reports(id: string, skipped: number, limit: number): Promise<VisitReport[]>;
  reportedPackages(id: string): Promise<string[]>;
  /** Removes those that are done and were asked for before then. */
  forget(before: number): Promise<void>;
}
