import { limitAsync } from "es-toolkit";
import PQueue from "p-queue";
import type { Administration } from "../../registry/admin/administration.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import {
  DATE_NOT_TAKEN,
  type HeldVersion,
  type Holdings,
  type Publication,
  requireAddressable,
  type UploadQuery,
} from "../../registry/domain/publication.ts";
import { warning } from "../../registry/domain/steps.ts";
import { isoTime } from "../../registry/domain/time.ts";
import { newestFirst, twinAmong } from "../../registry/domain/version.ts";
import { ApiError } from "../net/api-client.ts";
import { output } from "../output.ts";
import type { Destination, Upload } from "../publish/destination.ts";
import { endsTheRun, patiently, verdictOn } from "./failures.ts";
import type { PackageReport, Verdict } from "./report.ts";

export interface RunOptions {
  public?: boolean;
  hideUpstream?: boolean;
  dryRun?: boolean;
  /** Fetches and compares even what an earlier run has brought. */
  compare?: boolean;
  /** The reason with which versions are approved, where they would wait. */
  approve?: string;
}

/** Where one version comes from. */
export interface Origin {
  from: string;
  revision?: string;
  /** In milliseconds. */
  released?: number;
  /** Where people find the code. */
  source?: string;
}

const OLDER_SERVER =
  "That registry runs an older release, which cannot do this. Upgrade it first. If it is up to date, check its URL.";

/** One command's work: any number of packages, of which none stops another. */
export class ImportRun {
  readonly reports: PackageReport[] = [];
  /** Why nothing more is tried. */
  ended: string | undefined;
  readonly destination: Destination;

  constructor(
    destination: Destination,
    readonly admin: Administration,
    readonly options: RunOptions,
  ) {
    // All of a package's versions are in one file, and writers who race for it start over.
    const { putModule, putProvider } = destination;
    this.destination = { ...destination, putModule: limitAsync(putModule, 1), putProvider: limitAsync(putProvider, 1) };
  }

  /** Runs work that may fail, and reports that in its place. */
  async attempt<T>(work: () => Promise<T>): Promise<T | Verdict> {
    if (this.ended) return { outcome: "failed", reason: `It was not tried, after this: ${this.ended}` };
    return patiently(work).catch((error: unknown) => {
      if (endsTheRun(error)) this.ended ??= messageOf(error);
      return verdictOn(error);
    });
  }

  addProblem(address: string, from: string, problem: string | undefined): void {
    this.reports.push({ address, from, problem, notes: [], keys: [], versions: [] });
  }

  /** Undefined if the package can take nothing, which the report then says. */
  async open<A extends Address>(address: A, from: string): Promise<PackageImport<A> | undefined> {
    const consent = { public: this.options.public, hide_upstream: this.options.hideUpstream };
    const holdings = await this.attempt(async () => {
      requireAddressable(address);
      return this.destination.holdings(address, consent).catch((error: unknown) => {
        throw error instanceof ApiError && error.httpStatus === 404 ? new ApiError(OLDER_SERVER) : error;
      });
    });
    if ("outcome" in holdings) return void this.addProblem(formatAddress(address), from, holdings.reason);
    const opened = new PackageImport(this, address, from, holdings, consent);
    this.reports.push(opened.report);
    return opened;
  }
}

/** One package's part of a run. */
export class PackageImport<A extends Address = Address> {
  readonly report: PackageReport;
  readonly #held: Map<string, HeldVersion>;

  constructor(
    readonly run: ImportRun,
    readonly address: A,
    from: string,
    readonly holdings: Holdings,
    private readonly consent: UploadQuery,
  ) {
    this.report = {
      address: formatAddress(address),
      from,
      private: holdings.private,
      notes: [],
      keys: [],
      versions: [],
    };
    this.#held = new Map(holdings.versions.map((held) => [held.version, held]));
  }

  held(version: string): HeldVersion | undefined {
    return this.#held.get(version);
  }

  /**
   * Works through versions with a progress bar. The newest come first, so that no client takes an old one for the
   * latest meanwhile. Work that returns no verdict leaves its version to a later pass.
   */
  async each<T extends { version: string }>(
    label: string,
    items: readonly T[],
    concurrency: number,
    work: (item: T) => Promise<Verdict | undefined>,
  ): Promise<void> {
    if (items.length === 0) return;
    await output.withProgress(`${label} ${this.report.address}`, async (progress) => {
      let done = 0;
      progress(done, items.length);
      const tasks = items.toSorted(newestFirst).map((item) => async () => {
        const verdict = this.#foregone(item.version) ?? (await this.run.attempt(() => work(item)));
        if (verdict)
          this.report.versions.push({ version: item.version, ...(await this.#approved(item.version, verdict)) });
        progress(++done, items.length);
      });
      await new PQueue({ concurrency }).addAll(tasks);
    });
  }

  /** `put` sends the version. In a dry run it is not called. */
  async bring(version: string, origin: Origin, put: (upload: Upload<A>) => Promise<Publication>): Promise<Verdict> {
    const released = origin.released === undefined ? undefined : isoTime(Math.min(origin.released, Date.now()));
    const { source, from: imported_from, revision } = origin;
    // The package may be made public while this runs.
    const query = { ...this.consent, private: this.holdings.private, source, imported_from, revision, released };
    const { outcome, steps, pending } = this.run.options.dryRun
      ? this.#foreseen(released)
      : await put({ address: this.address, version, ...query });
    const details = (kind: string): string[] =>
      steps.filter((step) => step.outcome === kind).map(({ detail }) => detail);
    if (outcome === "unchanged") return { outcome: "present", compared: true, pending };
    if (outcome !== "published") return { outcome: "refused", reason: details("failed").join(" ") };
    const notes = [
      ...details("warning"),
      ...(released ? [] : ["Its release date is not known, so it is dated today."]),
    ];
    return { outcome: "imported", released: notes.includes(DATE_NOT_TAKEN) ? undefined : released, pending, notes };
  }

  /** What the registry would answer to a version that passes the gate. */
  #foreseen(released: string | undefined): Publication {
    const { takes_dates, needs_approval } = this.holdings;
    const steps = released && !takes_dates ? [warning("date", DATE_NOT_TAKEN)] : [];
    return { outcome: "published", steps, pending: needs_approval || undefined };
  }

  /** The verdict on a version that needs no look at its content. */
  #foregone(version: string): Verdict | undefined {
    const held = this.held(version);
    if (held?.state === "unlisted") return { outcome: "skipped", reason: held.reason };
    const twin = !held && twinAmong(this.#held.keys(), version);
    return twin ? { outcome: "conflict", reason: `Clients cannot tell it from ${twin}, which is here.` } : undefined;
  }

  async #approved(version: string, verdict: Verdict): Promise<Verdict> {
    const { admin, options } = this.run;
    const { approve: reason, dryRun } = options;
    if (!reason || !verdict.pending || verdict.compared === false) return verdict;
    if (dryRun) return { ...verdict, pending: undefined };
    const answer = await this.run.attempt(() => admin.approve({ address: this.report.address, version, reason }));
    if (!("outcome" in answer)) return { ...verdict, pending: undefined };
    this.report.problem ??= `Not every version could be approved. ${answer.reason}`;
    return verdict;
  }
}

export function alreadyThere({ state }: HeldVersion, compared: boolean, ...notes: string[]): Verdict {
  return { outcome: "present", compared, pending: state === "pending" || undefined, notes };
}

export function otherContent(difference: string): Verdict {
  return { outcome: "conflict", reason: `${difference} A version never changes, so the one that is here stays.` };
}
