import { providerAddress, whyUnaddressable } from "../domain/address.ts";
import { quoted } from "../domain/errors.ts";
import { keyringOf } from "../domain/keyring.ts";
import { failed, hasFailed, passed, type Step } from "../domain/steps.ts";
import { canonicalVersion } from "../domain/version.ts";
import { inspectKey, readSubmittedKeys } from "../keys/inspect-key.ts";
import type { ReleaseAsset } from "../ports/code-host.ts";
import { admitRelease } from "../verify/admit-release.ts";
import type { GatePorts, Release } from "../verify/release.ts";

const CHECKSUMS_NAME = /^(?:terraform|opentofu)-provider-(.+?)_v?(\d.*)_SHA256SUMS$/i;
const NAME_TEMPLATE = "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS";

/** The release that a folder of files holds, going by the name of its SHA256SUMS, or the step that says why not. */
export function releaseAmong(assets: ReleaseAsset[]): Release | Step {
  const found = assets.flatMap(({ name }) => {
    const [, provider, version] = CHECKSUMS_NAME.exec(name) ?? [];
    return provider && version ? [{ name, provider: provider.toLowerCase(), version }] : [];
  });
  const [first] = found;
  if (!first) {
    const similar = assets.find(({ name }) => /sha256sums$|checksums\.txt$/i.test(name));
    const fix = similar
      ? `Rename ${quoted(similar.name)}: in .goreleaser.yml, set project_name to terraform-provider-NAME and checksum.name_template to "${NAME_TEMPLATE}".`
      : "Name the folder that `goreleaser release --snapshot --clean` writes, which is dist.";
    return failed("release", `There is no terraform-provider-NAME_VERSION_SHA256SUMS. ${fix}`);
  }
  if (found.length > 1) {
    const names = found.map(({ name }) => name).join(", ");
    return failed("release", `The folder holds several releases: ${names}. Build again with goreleaser's --clean.`);
  }
  const { provider, version } = first;
  if (!canonicalVersion(version)) return failed("release", `${quoted(version)} is no version. Tag one such as v1.2.3.`);
  const address = providerAddress("namespace", provider);
  const problem = address ? whyUnaddressable(address) : "it holds characters that no address may";
  if (problem) return failed("release", `${quoted(provider)} cannot be a provider's name: ${problem}. Rename it.`);
  return { provider, version, assets };
}

/** Puts a release that is not published yet through the gate, as if only this key were registered. */
export async function checkRelease(ports: GatePorts, assets: ReleaseAsset[], keyBytes: Uint8Array): Promise<Step[]> {
  const { steps, keys } = await readSubmittedKeys(keyBytes);
  for (const { key, facts } of keys) steps.push(...(await inspectKey(key, facts, ports.clock.now())));
  if (hasFailed(steps)) return steps;
  const release = releaseAmong(assets);
  if ("outcome" in release) return [...steps, release];

  const keyring = keyringOf(keys.map(({ facts }) => facts));
  const rules = { keyring, signature: "required", archives: "hash", completeUntil: Infinity } as const;
  const admission = await admitRelease(ports, release, rules);
  return [...steps, passed("release", `${release.provider} ${release.version}`), ...admission.steps];
}
