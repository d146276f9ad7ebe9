import { type Command, InvalidArgumentError } from "commander";
import { output } from "../../node/output.ts";
import { type Address, formatAddress, parseAddress, parseName } from "../../registry/domain/address.ts";
import { streamOf } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Publication, requireAddressable, sourceUrl } from "../../registry/domain/publication.ts";
import { findNamed, findReleaseFile, platformLines } from "../../registry/domain/release-files.ts";
import { parseVersion } from "../../registry/domain/version.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import type { Release, ReleaseAsset } from "../../registry/verify/release.ts";
import { baseUrl } from "../options.ts";
import { releaseAssetsIn } from "./check.ts";

interface PublishFlags {
  registry: string;
  source?: string;
}

function source(text: string): string {
  if (sourceUrl.safeParse(text).success) return text;
  throw new InvalidArgumentError("Write the URL of the repository's page, without a user name or query.");
}

function sourceInCi(): string | undefined {
  const { GITHUB_SERVER_URL, GITHUB_REPOSITORY, CI_PROJECT_URL } = process.env;
  return sourceUrl.safeParse(GITHUB_REPOSITORY ? `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}` : CI_PROJECT_URL).data;
}

function report({ outcome, steps, private: isPrivate }: Publication, address: Address, version: string): void {
  output.steps(steps);
  const name = `${formatAddress(address)} ${version}`;
  const fields = { package: formatAddress(address), version, outcome, private: isPrivate };
  const visibility = `The package is ${isPrivate ? "private" : "public"}.`;
  if (outcome === "published") output.info(`Published ${name}. ${visibility}`, fields);
  else if (outcome === "unchanged")
    output.info(`${name} is already published, with this content. ${visibility}`, fields);
  else throw new RegistryError("invalid-file", `${name} was refused, and nothing was published.`);
}

async function publishModule(
  folder: string,
  flags: PublishFlags & { address: string; version: string; dryRun?: boolean },
): Promise<void> {
  const address = parseAddress(flags.address);
  if (address.kind !== "module") {
    throw new RegistryError(
      "invalid-input",
      `A module's address is NAMESPACE/NAME/SYSTEM, such as ${formatAddress(address)}/aws.`,
    );
  }
  requireAddressable(address);
  // A monorepo's tags name the module first, as in vpc/v1.2.0.
  const version = parseVersion(flags.version.replace(/^.*\//, ""));
  const { gatherModule } = await import("../../node/publish/module-files.ts");
  const { packModule } = await import("../../node/publish/pack-module.ts");
  const module = gatherModule(folder);
  const archive = await packModule(module);
  if (flags.dryRun) for (const [path, { size }] of module.files) output.result({ path, size }, () => path);
  const beside = module.root ? `, with the modules that ${module.root} calls beside it` : "";
  output.info(`Packed ${module.files.size} files${beside}.`, {
    sha256: nodeHasher.sha256(archive),
    bytes: archive.length,
  });
  if (flags.dryRun) {
    const { checkModule, readModuleArchive } = await import("../../registry/verify/check-module.ts");
    return output.steps(checkModule(await readModuleArchive(streamOf(archive), nodeHasher), module.root));
  }
  const { Publisher } = await import("../../node/publish/publisher.ts");
  const publisher = new Publisher(flags.registry, flags.source ?? sourceInCi());
  report(await publisher.module(address, version, archive, module.root), address, version);
}

/** goreleaser's folder also holds its own notes, and maybe other programs. */
async function filesOf({ provider, version, assets }: Release): Promise<ReleaseAsset[]> {
  const { readAttestation } = await import("../../registry/verify/attestation.ts");
  const sums = findReleaseFile(assets, provider, version, "SHA256SUMS") as ReleaseAsset;
  const zips = platformLines((await readAttestation(sums)).checksums.lines, provider, version);
  const manifest = findReleaseFile(assets, provider, version, "manifest.json");
  const names = [`${sums.name}.sig`, ...zips.map(({ basename }) => basename)];
  return [sums, manifest, ...names.map((name) => findNamed(assets, name))].flatMap((asset) => asset ?? []);
}

async function publishProvider(folder: string, flags: PublishFlags & { namespace: string }): Promise<void> {
  const namespace = parseName(flags.namespace, "namespace");
  const { releaseAmong } = await import("../../registry/status/check-release.ts");
  const release = releaseAmong(releaseAssetsIn(folder));
  if ("outcome" in release) throw new RegistryError("invalid-file", release.detail);
  const address = { kind: "provider", namespace, name: parseName(release.provider, "provider name") } as const;
  requireAddressable(address);
  const files = await filesOf(release);
  const { Publisher } = await import("../../node/publish/publisher.ts");
  const publisher = new Publisher(flags.registry, flags.source ?? sourceInCi());
  const publication = await output.withProgress("Uploading", (progress) =>
    publisher.provider(address, release.version, files, progress),
  );
  report(publication, address, parseVersion(release.version));
}

export function publishCommand(program: Command): void {
  const publish = program
    .command("publish")
    .description("upload a version, with the token in TOFU_REGISTRY_TOKEN or the CI job's own");
  const command = (usage: string, description: string): Command =>
    publish
      .command(usage)
      .description(description)
      .requiredOption("--registry <url>", "where to publish", baseUrl)
      .option("--source <url>", "where people find the code (default: the CI job's repository)", source);
  command("module <dir>", "pack a module's folder and publish it")
    .requiredOption("--address <address>", "NAMESPACE/NAME/SYSTEM")
    .requiredOption("--version <version>", "such as 1.2.0, or a tag such as vpc/v1.2.0")
    .option("--dry-run", "list and check the files, and send nothing")
    .action(publishModule);
  command("provider <dist>", "publish the release in goreleaser's folder")
    .requiredOption("--namespace <namespace>", "whose provider it is; its name and version come from the files")
    .action(publishProvider);
}
