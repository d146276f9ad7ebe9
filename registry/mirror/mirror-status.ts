import { mapAsync } from "es-toolkit";
import * as z from "zod";
import type { Address } from "../domain/address.ts";
import { within } from "../domain/deadline.ts";
import { messageOf } from "../domain/errors.ts";
import { isoTime } from "../domain/time.ts";
import { REFUSAL_CAUSES, type RefusalCause } from "../ports/refusal-store.ts";
import type { PackageStatus } from "../status/status-schema.ts";
import { listPackages } from "../tree/read-tree.ts";
import type { Mirror } from "./mirror.ts";
import { readStoredPackage, underRules } from "./stored-package.ts";
import { LONG_WAIT, type Upstream } from "./upstream.ts";

/** Stated in docs/reference/limits.md. */
const SHOWN = { refusals: 50, lists: 20, failures: 10 };

export const upstreamTotalsSchema = z.object({
  host: z.string(),
  configured: z.boolean().describe("Whether it is asked. If not, only what is stored or imported is served."),
  needs_approval: z.boolean(),
  providers: z.number().describe("How many are on record here."),
  modules: z.number(),
});
export type UpstreamTotals = z.infer<typeof upstreamTotalsSchema>;

const refusalSchema = z.object({
  address: z.string().describe("With its upstream's host."),
  version: z.string().optional(),
  cause: z
    .enum(REFUSAL_CAUSES)
    .describe("With `list`, versions were left out of a list, and the caller may have taken another."),
  reason: z.string(),
  caller: z.string().optional().describe("Who asked, if that is known."),
  first: z.string().describe("A caller's attempts on one day are one entry."),
  last: z.string(),
});
export type ShownRefusal = z.infer<typeof refusalSchema>;

export const upstreamHealthSchema = upstreamTotalsSchema.extend({
  url: z.string().optional(),
  state: z.enum(["up", "down", "not-asked"]).describe("Whether its discovery document can be had right now."),
  problem: z.string().optional().describe("Why it is down."),
  refusals: z.array(refusalSchema).describe("By a rule, for want of approval, or by the gate. Newest first."),
  failures: z.array(refusalSchema).describe("What it failed to deliver. Newest first."),
});
export type UpstreamHealth = z.infer<typeof upstreamHealthSchema>;

export function storedPackages({ store }: Upstream): Promise<Address[]> {
  return listPackages(store.tree, "modules/", "providers/");
}

export async function upstreamTotals(upstream: Upstream): Promise<UpstreamTotals> {
  const { host, isConfigured: configured, needsApproval: needs_approval } = upstream;
  const packages = await storedPackages(upstream);
  const providers = packages.filter(({ kind }) => kind === "provider").length;
  return { host, configured, needs_approval, providers, modules: packages.length - providers };
}

async function stateOfUpstream({ client }: Upstream): Promise<Pick<UpstreamHealth, "url" | "state" | "problem">> {
  if (!client) return { state: "not-asked" };
  const asking = client.discover({ afresh: true }).then(() => "", messageOf);
  const problem = (await within(LONG_WAIT, asking)) ?? "It does not answer in the time that clients allow.";
  return problem ? { url: client.url, state: "down", problem } : { url: client.url, state: "up" };
}

export async function mirrorHealth(mirror: Mirror): Promise<UpstreamHealth[]> {
  async function recent({ host }: Upstream, causes: RefusalCause[], limit: number): Promise<ShownRefusal[]> {
    const records = await mirror.settings.refusals.recent(host, causes, limit);
    return records.map(({ subject: address, version, cause, reason, caller, firstAt, lastAt }) => {
      const times = { first: isoTime(firstAt), last: isoTime(lastAt) };
      return { address, version: version || undefined, cause, reason, caller: caller || undefined, ...times };
    });
  }
  return mapAsync(await mirror.upstreams(0), async (upstream) => ({
    ...(await upstreamTotals(upstream)),
    ...(await stateOfUpstream(upstream)),
    // Every `init` of such a package is recorded, which must not crowd the others out.
    refusals: [
      ...(await recent(upstream, ["rule", "approval", "gate"], SHOWN.refusals)),
      ...(await recent(upstream, ["list"], SHOWN.lists)),
    ].sort((a, b) => b.last.localeCompare(a.last)),
    failures: await recent(upstream, ["upstream"], SHOWN.failures),
  }));
}

/** What `status HOST/ADDRESS` shows. Nothing is crawled there, so nothing is ever checked again. */
export async function mirroredStatus(upstream: Upstream, address: Address): Promise<PackageStatus> {
  const stored = await readStoredPackage(upstream, address);
  return {
    address: upstream.addressOf(address),
    kind: address.kind,
    upstream: upstream.host,
    repository: "",
    last_checked: null,
    last_audited: null,
    problem: upstream.whyDenied(address),
    crawl_problems: [],
    deprecations: stored.deprecations,
    keys: [],
    versions: underRules(upstream, address, stored),
  };
}
