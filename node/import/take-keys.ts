import { uniq } from "es-toolkit";
import type { ProviderAddress } from "../../registry/domain/address.ts";
import type { KeyFacts } from "../../registry/domain/keyring.ts";
import { groupBy } from "../../registry/domain/lists.ts";
import { newestFirst } from "../../registry/domain/version.ts";
import { output } from "../output.ts";
import type { PackageImport } from "./import-run.ts";
import type { KeyReport, Verdict } from "./report.ts";

/** A version whose signature has verified against a key that the other registry serves with it. */
export interface SignedVersion {
  version: string;
  signer: KeyFacts;
}

const refused = (reason: string): Verdict => ({ outcome: "refused", reason });

/** Another registry may name a provider's first keys. It never adds to those that someone has chosen here. */
function whyNotTaken(into: PackageImport, fingerprint: string, trusted: readonly string[]): string | undefined {
  const { holdings, address, report } = into;
  const signed = `It is signed with the key ${fingerprint}, which is not registered for ${report.address}.`;
  if (!holdings.is_admin) return `${signed} Run this with the token of an admin of ${address.namespace}.`;
  if (
    trusted.includes(fingerprint) ||
    (trusted.length === 0 && !holdings.needs_signature && holdings.keys.length === 0)
  )
    return undefined;
  const why = trusted.length > 0 ? "--trust-key does not name it" : "Other keys are, or were";
  return `${signed} ${why}. If its owner confirms it, add --trust-key ${fingerprint}`;
}

/** All at once, so that a run which is interrupted leaves the provider with all its first keys or none. */
async function register(into: PackageImport<ProviderAddress>, keys: KeyFacts[]): Promise<Verdict | undefined> {
  const { run, address, report } = into;
  const answer = await run.attempt(() =>
    run.admin.addKey({
      // For this provider alone: the other registry has said nothing about the rest of the namespace.
      namespace: address.namespace,
      provider: address.name,
      key_base64: Buffer.from(uniq(keys.map(({ armor }) => armor)).join("\n")).toString("base64"),
      reason: `Imported from ${report.from}`,
      dry_run: run.options.dryRun,
      ask_before_revoking: true,
      offline: true,
    }),
  );
  if (!("steps" in answer)) return answer;
  if (answer.outcome === "registered" || answer.outcome === "checked") return undefined;
  const details = answer.steps.filter(({ outcome }) => outcome === "failed").map(({ detail }) => detail);
  return refused(
    `Its key was not registered. ${details.join(" ") || "It revokes one that is trusted: use `key import`."}`,
  );
}

/**
 * Registers the keys that signed the versions which are to come, as far as the rules allow, and reports every key.
 * Returns what becomes of each version that is left without its key. With `postponed`, no key is taken by default.
 */
export async function takeKeys(
  into: PackageImport<ProviderAddress>,
  signed: readonly SignedVersion[],
  { wanted, trusted, postponed }: { wanted: Set<string>; trusted: readonly string[]; postponed?: Verdict },
): Promise<Map<string, Verdict>> {
  const verdicts = new Map<string, Verdict>();
  const taken: [KeyReport, SignedVersion[]][] = [];
  function leave(key: KeyReport, verdict: Verdict): void {
    for (const version of key.versions) verdicts.set(version, verdict);
  }
  for (const [fingerprint, releases] of groupBy(signed.toSorted(newestFirst), ({ signer }) => signer.fingerprint)) {
    const state = into.holdings.keys.find((key) => key.fingerprint === fingerprint)?.state;
    const [user_ids, versions] = [releases[0]?.signer.userIds ?? [], releases.map(({ version }) => version)];
    const key: KeyReport = { fingerprint, user_ids, outcome: state ? "known" : "not-taken", versions };
    into.report.keys.push(key);
    if (state === "active" || !versions.some((version) => wanted.has(version))) continue;
    const reason = state
      ? `It is signed with the key ${fingerprint}, which is ${state} here.`
      : whyNotTaken(into, fingerprint, trusted);
    if (reason) leave(key, refused(reason));
    else if (postponed && trusted.length === 0) leave(key, postponed);
    else taken.push([key, releases]);
  }
  if (taken.length === 0) return verdicts;
  const failure = await register(
    into,
    taken.flatMap(([, releases]) => releases.map(({ signer }) => signer)),
  );
  for (const [key] of taken) {
    if (failure) leave(key, failure);
    else key.outcome = "taken";
    // At once, since the run may not reach its report.
    if (!failure && !into.run.options.dryRun)
      output.info(`Registered the key ${key.fingerprint} for ${into.report.address}.`, { key: key.fingerprint });
  }
  return verdicts;
}
