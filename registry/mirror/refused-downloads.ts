import * as z from "zod";
import type { Address } from "../domain/address.ts";
import { Refusal } from "../domain/refusal.ts";
import { HOUR, isoTime, MINUTE } from "../domain/time.ts";
import { nameVersions } from "../domain/version.ts";
import { timeOf } from "../net/documents.ts";
import { RemoteError } from "../net/remote.ts";
import type { Retry, Upstream } from "./upstream.ts";
import { editMirroredPackage, PULL_ACTOR, readMirroredJson } from "./upstream-tree.ts";

// A version whose zip or archive was refused, or is gone, leaves the list until a later try succeeds.

const refusedDownload = z.object({
  version: z.string(),
  /** Absent for a module. */
  platform: z.string().optional(),
  message: z.string(),
  /** Of the first refusal. */
  utc_time: z.string(),
  retry_time: z.string(),
});
const refusedDownloads = z.array(refusedDownload).catch([]);

export type RefusedDownload = z.infer<typeof refusedDownload>;
type Download = Pick<RefusedDownload, "version" | "platform">;

export async function readRefusedDownloads({ store }: Upstream, address: Address): Promise<RefusedDownload[]> {
  return refusedDownloadsIn(await readMirroredJson(store, address));
}

export function refusedDownloadsIn(json: Record<string, unknown> | undefined): RefusedDownload[] {
  return refusedDownloads.parse(json?.refused_downloads);
}

/** Whether a download failed in a way that another try right now would not change. */
export function isVerdict(error: unknown): error is Error {
  return error instanceof Refusal || (error instanceof RemoteError && error.failure === "missing");
}

/** Records why a download was refused, or with no `message` that it no longer is. */
export async function noteDownload(
  upstream: Upstream,
  address: Address,
  { version, platform }: Download,
  message?: string,
): Promise<void> {
  const { ports, store } = upstream;
  const isThis = (other: Download): boolean => other.version === version && other.platform === platform;
  if (message === undefined && !(await readRefusedDownloads(upstream, address)).some(isThis)) return;
  await editMirroredPackage(ports, store, address, PULL_ACTOR, ({ json }) => {
    const [all, now] = [refusedDownloads.parse(json.refused_downloads), ports.clock.now()];
    const since = timeOf(all.find(isThis)?.utc_time) ?? now;
    // Each try is a whole download, so the pause grows with the time that it has been failing.
    const pause = now - since < MINUTE ? 0 : Math.min(now - since, HOUR);
    const times = { utc_time: isoTime(since), retry_time: isoTime(now + pause) };
    const entries = all.filter((other) => !isThis(other));
    if (message !== undefined) entries.push({ version, platform, message, ...times });
    if (entries.length > 0) json.refused_downloads = entries;
    else delete json.refused_downloads;
  });
}

/** Runs a download, and records its verdict. */
export async function judged<T>(
  upstream: Upstream,
  address: Address,
  download: Download,
  work: () => Promise<T>,
): Promise<T> {
  const result = await work().catch(async (error: unknown) => {
    if (isVerdict(error)) await noteDownload(upstream, address, download, error.message);
    throw error;
  });
  await noteDownload(upstream, address, download);
  return result;
}

/** The tries that are due. One also succeeds if a bundle has brought the file meanwhile. */
export function dueRetries(
  upstream: Upstream,
  address: Address,
  refused: readonly RefusedDownload[],
  pull: (download: Download) => Promise<unknown>,
): Retry[] {
  return refused
    .filter(({ retry_time }) => (timeOf(retry_time) ?? 0) <= upstream.ports.clock.now())
    .map((download) => ({
      version: download.version,
      what: `retry of ${download.platform ?? "archive"}`,
      run: () => pull(download).then(() => noteDownload(upstream, address, download)),
    }));
}

export function refusalWarnings(
  { host }: Upstream,
  refused: readonly { version: string; message: string }[],
): string[] {
  const versions = [...new Set(refused.map(({ version }) => version))];
  return refused[0] ? [`Refused from ${host}: ${nameVersions(versions)}. ${refused[0].message}`] : [];
}
