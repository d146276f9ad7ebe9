import { join } from "node:path";
import type { Command } from "commander";
import { currentIndex } from "../../node/current-index.ts";
import { checkedDestination } from "../../node/export-destination.ts";
import { output } from "../../node/output.ts";
import { accessPortsOf, hasPrivateWorkspace, inPrivateWorkspace } from "../../node/private-workspace.ts";
import { readTextFile } from "../../node/read-input.ts";
import { inWorkspace, type Workspace, type WorkspaceOptions } from "../../node/workspace.ts";
import type { Catalog } from "../../registry/catalog/catalog.ts";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Countersigner, openCountersigner } from "../../registry/domain/pgp/countersigning.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { type ExportOptions, exportSite } from "../../registry/export/export-site.ts";
import { NGINX_CONFIG_NAME } from "../../registry/export/nginx-config.ts";
import { SITE_PRIVATE_FOLDER } from "../../registry/ports/site.ts";
import { deleteIndexFile } from "../../registry/storage/node/derived-file.ts";
import type { IndexFile } from "../../registry/storage/node/index-file.ts";
import { SiteFolder } from "../../registry/storage/node/site-folder.ts";
import { listPackages } from "../../registry/tree/read-tree.ts";
import { rememberingIndex } from "../../registry/tree/remembering-index.ts";
import { baseUrl, localCommand, unsignedOption } from "../options.ts";

export interface GenerateFlags extends WorkspaceOptions, ExportOptions {
  destination: string;
  unsigned: UnsignedPolicy;
  signingKey?: string;
  publicUrl?: string;
  /** The destination may hold the public generator's output. */
  takesOver?: boolean;
}

/** An export never makes a key: a build machine with no lasting state would sign with a new one each time. */
async function namedCountersigner({ signingKey, data, state }: GenerateFlags): Promise<Countersigner> {
  if (signingKey) return openCountersigner(readTextFile(signingKey, "The signing key"));
  throw new RegistryError(
    "invalid-input",
    [
      "A countersigned export needs a lasting key. Name one with --signing-key FILE.",
      `If \`serve\` has run here, its key is ${join(state ?? join(data, ".registry"), "signing-key.asc")}. To make one:`,
      "gpg --batch --passphrase '' --quick-generate-key 'My registry' rsa3072 sign never && gpg --armor --export-secret-keys 'My registry' > signing-key.asc",
      "Or export without countersigning, with --unsigned as-is or --unsigned hide.",
    ].join("\n"),
  );
}

/** A tree put together from other folders is not the one that a server on this state follows. */
function withOwnIndex(workspace: Workspace, { roots = {} }: GenerateFlags): Workspace {
  const { dataFolder, state } = workspace;
  if (Object.entries(roots).every(([root, folder]) => folder === join(dataFolder, root))) return workspace;
  return { ...workspace, state: { ...state, index: join(state.folder, "export-index.db") } };
}

async function publicAddresses(workspace: Workspace): Promise<(address: Address) => boolean> {
  const packages = hasPrivateWorkspace(workspace)
    ? await inPrivateWorkspace(workspace, ({ ports }) => listPackages(ports.tree, ""))
    : [];
  const names = new Set([
    ...(await accessPortsOf(workspace).store.privateNamespaces()),
    ...packages.map(formatAddress),
  ]);
  return (address) => !names.has(address.namespace) && !names.has(formatAddress(address));
}

interface Export {
  flags: GenerateFlags;
  destination: string;
  countersigner(): Promise<Countersigner>;
}

async function exportFrom(
  workspace: Workspace,
  { index, isLost }: IndexFile,
  { flags, destination, countersigner }: Export,
): Promise<void> {
  const { blobs, tree, log } = workspace.ports;
  const catalog: Catalog = {
    index: rememberingIndex(index),
    blobs,
    policy: flags.unsigned,
    countersigner,
    baseUrl: flags.publicUrl ?? "",
  };
  const site = new SiteFolder(destination, flags);
  try {
    const ports = { catalog, index, isIndexLost: isLost, tree, site, log, isPublic: await publicAddresses(workspace) };
    const { packages, failed } = await output.withProgress("Exporting", (onProgress) =>
      exportSite(ports, { ...flags, onProgress }),
    );
    const { written, unchanged, removed } = site.counts;
    const nginx = join(destination, SITE_PRIVATE_FOLDER, NGINX_CONFIG_NAME);
    if (packages === 0) output.warn("No package matches the namespace flags. Check them.");
    output.info(
      `Exported ${packages} packages: ${written} files written, ${unchanged} unchanged, ${removed} removed, ${failed} failures. For nginx, include ${nginx}`,
      { packages, ...site.counts, failed, nginx },
    );
    if (failed > 0) process.exitCode = 1;
  } finally {
    site.close();
  }
}

export async function runGenerate(flags: GenerateFlags): Promise<void> {
  const destination = checkedDestination(flags);
  let signer: Promise<Countersigner> | undefined;
  const countersigner = (): Promise<Countersigner> => (signer ??= namedCountersigner(flags));
  if (flags.unsigned === "countersign") await countersigner();
  await inWorkspace(flags, async (shared) => {
    const workspace = withOwnIndex(shared, flags);
    for (let attempt = 1; ; attempt++) {
      const file = await currentIndex(workspace);
      try {
        return await exportFrom(workspace, file, { flags, destination, countersigner });
      } catch (error) {
        if (!file.isLost() || attempt > 1) throw error;
      } finally {
        file.close();
      }
      output.warn("The index is missing or corrupt, and is being rebuilt.");
      deleteIndexFile(workspace.state.index);
    }
  });
}

export function withExportFlags(command: Command, unsigned?: UnsignedPolicy): Command {
  return command
    .addOption(unsignedOption(unsigned))
    .option("--signing-key <file>", "the armored private key to countersign with")
    .option("--public-url <url>", "where the site will be served (default: links relative to the host)", baseUrl);
}

export function generateCommand(program: Command): void {
  const description = "write the protocol routes as a static site, with a configuration for nginx";
  withExportFlags(localCommand(program, "generate", description))
    .requiredOption("--destination <dir>", "the site's folder; a later run changes only what differs")
    .option("--provider-namespace <prefix>", "only providers whose namespace starts with this")
    .option("--module-namespace <prefix>", "only modules whose namespace starts with this")
    .action(runGenerate);
}
