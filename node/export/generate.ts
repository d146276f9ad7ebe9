import { join } from "node:path";
import { once } from "es-toolkit";
import { type Address, formatAddress } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type Countersigner, openCountersigner } from "../../registry/domain/pgp/countersigning.ts";
import type { UnsignedPolicy } from "../../registry/domain/trust.ts";
import { type ExportOptions, exportSite } from "../../registry/export/export-site.ts";
import { NGINX_CONFIG_NAME } from "../../registry/export/nginx-config.ts";
import type { Catalog } from "../../registry/ports/partition.ts";
import { SITE_PRIVATE_FOLDER } from "../../registry/ports/site.ts";
import type { IndexFile } from "../../registry/storage/node/index-file.ts";
import { SiteFolder } from "../../registry/storage/node/site-folder.ts";
import { rememberingIndex } from "../../registry/tree/read-index.ts";
import { listPackages } from "../../registry/tree/read-tree.ts";
import { withCurrentIndex } from "../current-index.ts";
import { output } from "../output.ts";
import { foldersOf } from "../paths.ts";
import { placementOf } from "../private-workspace.ts";
import { readTextFile } from "../read-input.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../workspace.ts";
import { checkedDestination } from "./destination.ts";

export interface GenerateFlags extends WorkspaceOptions, ExportOptions {
  destination: string;
  unsigned: UnsignedPolicy;
  signingKey?: string;
  publicUrl?: string;
  /** The destination may hold the public generator's output. */
  takesOver?: boolean;
  evenIfClosed?: boolean;
}

/** An export never makes a key: a build machine with no lasting state would sign with a new one each time. */
async function namedCountersigner(flags: GenerateFlags): Promise<Countersigner> {
  if (flags.signingKey) return openCountersigner(readTextFile(flags.signingKey, "The signing key"));
  const own = join(foldersOf(flags).state, "signing-key.asc");
  const make =
    "gpg --batch --passphrase '' --quick-generate-key 'My registry' rsa3072 sign never && gpg --armor --export-secret-keys 'My registry' > signing-key.asc";
  throw new RegistryError(
    "invalid-input",
    `A countersigned export needs a lasting key. Name one with --signing-key FILE, or do without, with --unsigned as-is or --unsigned hide. If \`serve\` has run here, its key is ${own}. To make one: ${make}`,
  );
}

/** A tree put together from other folders is not the one that a server on this state follows. */
function withOwnIndex(workspace: Workspace, { roots = {} }: GenerateFlags): Workspace {
  const { dataFolder, state } = workspace;
  if (Object.entries(roots).every(([root, folder]) => folder === join(dataFolder, root))) return workspace;
  return { ...workspace, state: { ...state, index: join(state.folder, "export-index.db") } };
}

async function publicAddresses(workspace: Workspace): Promise<(address: Address) => boolean> {
  const { privateTree, privateNamespaces } = await placementOf(workspace);
  const packages = privateTree ? await listPackages(privateTree, "") : [];
  const names = new Set([...privateNamespaces, ...packages.map(formatAddress)]);
  return (address) => !names.has(address.namespace) && !names.has(formatAddress(address));
}

/** `nginx` is the file for nginx to include. */
type Generated = SiteFolder["counts"] & { packages: number; failed: number; nginx: string };

export async function generateSite(flags: GenerateFlags): Promise<Generated> {
  const destination = checkedDestination(flags);
  const countersigner = once(() => namedCountersigner(flags));
  if (flags.unsigned === "countersign") await countersigner();
  const serving = { policy: flags.unsigned, countersigner, baseUrl: flags.publicUrl ?? "" };

  async function exportFrom(workspace: Workspace, { index, isLost }: IndexFile): Promise<Generated> {
    const { blobs, tree, log } = workspace.ports;
    const catalog: Catalog = { ...serving, index: rememberingIndex(index), blobs };
    const isPublic = await publicAddresses(workspace);
    using site = new SiteFolder(destination, flags);
    const ports = { catalog, index, isIndexLost: isLost, tree, site, log, isPublic };
    const { packages, failed } = await output.withProgress("Exporting", (onProgress) =>
      exportSite(ports, { ...flags, onProgress }),
    );
    return { packages, ...site.counts, failed, nginx: join(destination, SITE_PRIVATE_FOLDER, NGINX_CONFIG_NAME) };
  }

  using workspace = await openWorkspace(flags);
  if ((await workspace.privacy.isClosed()) && !flags.evenIfClosed) {
    throw new RegistryError(
      "conflict",
      "This registry is closed, and a static site asks nobody for a token. If something else guards the site, add --even-if-closed. `private open` opens the registry.",
    );
  }
  return await withCurrentIndex(withOwnIndex(workspace, flags), (file) => exportFrom(workspace, file));
}
