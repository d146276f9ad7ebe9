import { formatAddress, type ProviderAddress } from "../domain/address.ts";
import { isSigned } from "../domain/package-entry.ts";
import type { ProviderFile } from "../domain/package-file.ts";
import { isKeyRefusal } from "../domain/refusal.ts";
import { passed, type Step, warning } from "../domain/steps.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { CodeHost } from "../ports/code-host.ts";
import { readProvider } from "../tree/read-tree.ts";
import { type RequestPorts, requestCrawl } from "../tree/request-crawl.ts";
import { describeVersions, type PackageVersions } from "./judge-survey.ts";

function signedVersions(file: ProviderFile | undefined): string[] {
  return (file?.versions ?? [])
    .filter((entry) => isSigned(entry) && !entry.withdrawn)
    .map(({ version }) => canonicalVersion(version) ?? version);
}

function awaitsKey(file: ProviderFile, verified: readonly string[]): boolean {
  const signed = new Set(signedVersions(file));
  return (
    file.versions_errors.some(({ code }) => isKeyRefusal(code)) || verified.some((version) => !signed.has(version))
  );
}

/** Crawls the providers that were waiting for a key, so that their releases are listed under it at once. */
export async function applyKeys(
  ports: RequestPorts & { host: CodeHost },
  providers: readonly ProviderAddress[],
  verified: readonly PackageVersions[],
  actor: string,
): Promise<{ listed: PackageVersions[]; steps: Step[] }> {
  const listed: PackageVersions[] = [];
  const queued: string[] = [];
  let problem: string | undefined;
  for (const address of providers) {
    const name = formatAddress(address);
    const file = await readProvider(ports.tree, address).catch(() => undefined);
    if (!file || !awaitsKey(file, verified.find((entry) => entry.address === name)?.versions ?? [])) continue;
    // After one crawl has failed or run out of time, the others are left to the queue.
    problem ??= await ports.host.crawl(address, actor);
    if (problem !== undefined) {
      await requestCrawl(ports, address);
      queued.push(name);
    }
    const before = new Set(signedVersions(file));
    const versions = signedVersions(await readProvider(ports.tree, address)).filter((version) => !before.has(version));
    if (versions.length > 0) listed.push({ address: name, versions });
  }
  const steps = listed.length > 0 ? [passed("now signed", `Listed as signed: ${describeVersions(listed)}.`)] : [];
  if (problem !== undefined) steps.push(warning("crawl", `${problem} The next crawl finishes ${queued.join(", ")}.`));
  return { listed, steps };
}
