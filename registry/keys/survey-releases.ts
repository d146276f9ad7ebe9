import { limitAsync } from "es-toolkit";
import type { ProviderAddress } from "../domain/address.ts";
import { messageOf } from "../domain/errors.ts";
import { keyIdOf, type RegisteredKey } from "../domain/keyring.ts";
import { LIMITS } from "../domain/limits.ts";
import type { ProviderFile } from "../domain/package-file.ts";
import { checkSignature, readSignature } from "../domain/pgp/signatures.ts";
import { Refusal } from "../domain/refusal.ts";
import { findNamed, findReleaseFile } from "../domain/release-files.ts";
import { SECOND } from "../domain/time.ts";
import { canonicalVersion, distinctVersions, newestFirst, withoutV } from "../domain/version.ts";
import type { CodeHost, ReleaseAsset } from "../ports/code-host.ts";
import type { Tree } from "../ports/tree.ts";
import { readProvider } from "../tree/read-tree.ts";
import { readSmallAsset } from "../verify/release.ts";

/** Stated in docs/reference/limits.md. They keep an answer within seconds, and within a Worker's subrequests. */
export const SURVEY_LIMITS = { providers: 50, releases: 100, milliseconds: 20 * SECOND } as const;
const CONCURRENCY = 6;

/** Who signed a release. It has a fingerprint only when the signature was verified. */
export interface Signing {
  fingerprint?: string;
  subkey?: string;
  /** Absent when the release has no usable signature. */
  keyId?: string;
}

export interface SurveyedRelease {
  version: string;
  /** Absent when it was not checked. */
  signing?: Signing;
  files?: { sums: ReleaseAsset; signature?: ReleaseAsset };
}

export interface SurveyedProvider {
  address: ProviderAddress;
  file?: ProviderFile;
  /** Newest first. */
  releases: SurveyedRelease[];
  /** Whether its code host gave the list of its releases. Otherwise there may be others. */
  isAnswered?: boolean;
}

export interface Survey {
  providers: SurveyedProvider[];
  /** Why the code hosts could not be asked about everything. */
  problem?: string;
}

/** Downloads SHA256SUMS only when the signature names one of the keys. */
export async function signingOf(
  { sums, signature: signatureFile }: NonNullable<SurveyedRelease["files"]>,
  keys: readonly RegisteredKey[],
): Promise<Signing> {
  try {
    const signature =
      signatureFile && (await readSignature(await readSmallAsset(signatureFile, LIMITS.signatureBytes)));
    if (!signature) return {};
    const issuers = signature.packets.map((packet) => packet.issuerKeyID.toHex().toUpperCase());
    const parts = keys.flatMap((key) => [key, ...key.subkeys]);
    if (!parts.some(({ fingerprint }) => issuers.includes(keyIdOf(fingerprint)))) return { keyId: issuers[0] };
    const check = await checkSignature(await readSmallAsset(sums, LIMITS.checksumsBytes), signature, keys);
    return check.kind === "valid"
      ? { fingerprint: check.key.fingerprint, subkey: check.subkey, keyId: check.key.keyId }
      : {};
  } catch (error) {
    if (error instanceof Refusal) return {};
    throw error;
  }
}

/** Runs the tasks a few at a time. Returns the first failure's message; one that leaves no hope skips the rest. */
export async function runLookups(
  tasks: readonly (() => Promise<void>)[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const MOST_FAILURES = 3;
  const problems: string[] = [];
  const run = limitAsync(async (task: () => Promise<void>) => {
    if (problems.length >= MOST_FAILURES) return;
    await task().catch((error: unknown) => {
      problems.push(
        signal.aborted ? `It took longer than ${SURVEY_LIMITS.milliseconds / SECOND} s.` : messageOf(error),
      );
    });
  }, CONCURRENCY);
  await Promise.all(tasks.map(run));
  return problems[0];
}

function recordedReleases(file: ProviderFile | undefined): SurveyedRelease[] {
  return [...distinctVersions(file?.versions ?? [])]
    .map(([version, { signer, signer_subkey: subkey }]) => ({
      version,
      signing: signer && signer !== "none" ? { fingerprint: signer, subkey, keyId: keyIdOf(signer) } : undefined,
    }))
    .sort(newestFirst);
}

async function addHostedReleases(host: CodeHost, provider: SurveyedProvider, signal: AbortSignal): Promise<void> {
  const releases = new Map(provider.releases.map((release) => [release.version, release]));
  for (const { tag, assets } of await host.releases(provider.address, signal)) {
    const version = canonicalVersion(tag);
    const find = (spelling: string): ReleaseAsset | undefined =>
      findReleaseFile(assets, provider.address.name, spelling, "SHA256SUMS");
    const sums = version && (find(withoutV(tag)) ?? find(version));
    if (!version || !sums) continue;
    const files = { sums, signature: findNamed(assets, `${sums.name}.sig`) };
    releases.set(version, { ...releases.get(version), version, files });
  }
  provider.releases = [...releases.values()].sort(newestFirst);
  provider.isAnswered = true;
}

/** Finds out who signed these providers' releases: from the tree where it knows, and else from their code hosts. */
export async function surveyReleases(
  { tree, host }: { tree: Tree; host?: CodeHost },
  addresses: readonly ProviderAddress[],
  keys: readonly RegisteredKey[],
): Promise<Survey> {
  const providers: SurveyedProvider[] = [];
  for (const address of addresses) {
    const file = await readProvider(tree, address).catch(() => undefined);
    providers.push({ address, file, releases: recordedReleases(file) });
  }
  if (!host) return { providers };

  const signal = AbortSignal.timeout(SURVEY_LIMITS.milliseconds);
  const listingProblem = await runLookups(
    providers.slice(0, SURVEY_LIMITS.providers).map((provider) => () => addHostedReleases(host, provider, signal)),
    signal,
  );
  // Every provider's newest release comes before any provider's second.
  const open = providers
    .flatMap(({ releases }) => releases.filter(({ signing }) => !signing).map((release, rank) => ({ release, rank })))
    .sort((a, b) => a.rank - b.rank)
    .flatMap(({ release }) => (release.files ? [{ release, files: release.files }] : []));
  const downloadProblem = await runLookups(
    open.slice(0, SURVEY_LIMITS.releases).map(({ release, files }) => async () => {
      release.signing = await signingOf(files, keys);
    }),
    signal,
  );
  return { providers, problem: listingProblem ?? downloadProblem };
}
