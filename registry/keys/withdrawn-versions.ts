import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { messageOf } from "../domain/errors.ts";
import { type KeyFacts, keyringOf } from "../domain/keyring.ts";
import type { PackageChange } from "../domain/package-edit.ts";
import { type ProviderVersion, UPLOAD_SCHEME } from "../domain/package-schema.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import type { AuditEvent } from "../ports/audit-log.ts";
import type { CodeHost } from "../ports/code-host.ts";
import type { CrawlStore } from "../ports/crawl-store.ts";
import { type EditPorts, editPackage } from "../tree/edit-tree.ts";
import { eventOf } from "../tree/logged-change.ts";
import { readProvider } from "../tree/read-tree.ts";
import { requestCrawl } from "../tree/request-crawl.ts";
import { describeVersions, type PackageVersions } from "./judge-survey.ts";
import { runLookups, SURVEY_LIMITS, signingOf } from "./survey-releases.ts";

export type KeyPorts = EditPorts & { host?: CodeHost; crawlStore?: CrawlStore };

/** A whole key, or only those of its subkeys that are named. */
export interface Revocation {
  key: KeyFacts;
  subkeys?: readonly string[];
  reason: string;
}

async function versionsOf({ tree }: KeyPorts, address: ProviderAddress): Promise<ProviderVersion[]> {
  const file = await readProvider(tree, address).catch(() => undefined);
  return file?.versions.filter(({ withdrawn }) => !withdrawn) ?? [];
}

function isRevoked({ signer, signer_subkey = "" }: Partial<ProviderVersion>, { key, subkeys }: Revocation): boolean {
  return signer === key.fingerprint && (subkeys?.includes(signer_subkey) ?? true);
}

function withdrawalOf(version: string, { reason }: Revocation): PackageChange {
  return { action: "version-withdrawn", version, detail: reason };
}

async function signedVersions(
  ports: KeyPorts,
  providers: readonly ProviderAddress[],
  revocation: Revocation,
): Promise<PackageVersions[]> {
  const signed: PackageVersions[] = [];
  for (const address of providers) {
    const entries = (await versionsOf(ports, address)).filter((entry) => isRevoked(entry, revocation));
    if (entries.length > 0)
      signed.push({ address: formatAddress(address), versions: entries.map(({ version }) => version) });
  }
  return signed;
}

/** The events to log together with a revocation, for the versions that it withdraws. */
export async function withdrawalEvents(
  ports: KeyPorts,
  providers: readonly ProviderAddress[],
  revocation: Revocation,
  actor: string,
): Promise<AuditEvent[]> {
  return (await signedVersions(ports, providers, revocation)).flatMap(({ address, versions }) =>
    versions.map((version) => eventOf(ports.clock, actor, address, withdrawalOf(version, revocation))),
  );
}

/**
 * An imported version names no signer, so it would stay listed under another key, and fail to install. One that was
 * listed before the key was registered may still count as unsigned, and would go on being countersigned.
 */
async function attributeImported(
  ports: KeyPorts,
  providers: readonly ProviderAddress[],
  revocation: Revocation,
  actor: string,
): Promise<Step[]> {
  const { key } = revocation;
  const imported: { address: ProviderAddress; entry: ProviderVersion }[] = [];
  for (const address of providers) {
    for (const entry of await versionsOf(ports, address)) {
      const isCrawled = !entry.shasums_url.startsWith(UPLOAD_SCHEME);
      if (!entry.signer || (entry.signer === "none" && isCrawled)) imported.push({ address, entry });
    }
  }
  // Those that name no signer come first, in case there are too many to look up.
  imported.sort((a, b) => Number(a.entry.signer === "none") - Number(b.entry.signer === "none"));
  const { host, crawlStore } = ports;
  const signal = AbortSignal.timeout(SURVEY_LIMITS.milliseconds);
  const found = new Map<ProviderAddress, [string, Partial<ProviderVersion>][]>();
  const unchecked = new Set(imported);
  const tasks = imported.slice(0, SURVEY_LIMITS.releases).map((version) => async () => {
    const { address, entry } = version;
    if (!host) return;
    const files = {
      sums: host.file(entry.shasums_url, signal),
      signature: host.file(entry.shasums_signature_url, signal),
    };
    const { fingerprint: signer, subkey } = await signingOf(files, keyringOf([key]).keys);
    unchecked.delete(version);
    if (signer) found.set(address, [...(found.get(address) ?? []), [entry.version, { signer, signer_subkey: subkey }]]);
  });
  await runLookups(tasks, signal);
  for (const [address, amendments] of found) {
    await editPackage(ports, address, { actor }, (edit) => {
      for (const [version, fields] of amendments) {
        edit.amendVersion(version, fields);
        if (isRevoked(fields, revocation)) edit.record(withdrawalOf(version, revocation));
      }
    });
  }
  if (unchecked.size === 0) return [];
  for (const address of new Set([...unchecked].map((version) => version.address))) {
    if (crawlStore) await requestCrawl({ ...ports, crawlStore }, address);
  }
  const remedy =
    "Those that the key signed stay listed until they are withdrawn. The next crawl does that, and for a provider that was never crawled the operator's `audit`.";
  return [warning("imported", `Imported versions not checked: ${unchecked.size}. ${remedy}`)];
}

/** Names what a stored revocation has withdrawn. The server derives that from the key itself. */
export async function reportRevocation(
  ports: KeyPorts,
  providers: readonly ProviderAddress[],
  revocation: Revocation,
  actor: string,
): Promise<{ withdrawn: PackageVersions[]; steps: Step[] }> {
  const steps = await attributeImported(ports, providers, revocation, actor).catch((error: unknown) => {
    ports.log.error(`Imported versions could not be checked: ${messageOf(error)}`);
    return [
      warning(
        "imported",
        "The key is revoked, but imported versions could not be checked. Ask the operator to run `audit`.",
      ),
    ];
  });
  const withdrawn = await signedVersions(ports, providers, revocation);
  const step =
    withdrawn.length > 0
      ? warning("withdrawn", `Withdrawn: ${describeVersions(withdrawn)}. Publish new versions with another key.`)
      : passed("withdrawn", "No listed version is known to be signed with it.");
  return { withdrawn, steps: [step, ...steps] };
}
