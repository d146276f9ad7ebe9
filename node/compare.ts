import { fetchDocs } from "../crawler/docs/fetch-docs.ts";
import type { PackageName } from "../registry/admin/managed-package.ts";
import { describePackage } from "../registry/catalog/describe-package.ts";
import { compareNamed } from "../registry/compare/compare-versions.ts";
import { type Comparison, comparisonSchema } from "../registry/compare/comparison.ts";
import { packageDocs } from "../registry/docs/package-docs.ts";
import { formatAddress } from "../registry/domain/address.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { MINUTE } from "../registry/domain/time.ts";
import { isSafeUrl } from "../registry/domain/urls.ts";
import { API_PATH } from "../registry/http/route.ts";
import { compareMirrored } from "../registry/mirror/compare-mirrored.ts";
import { MirroredDocs } from "../registry/mirror/docs/mirrored-docs.ts";
import type { Log } from "../registry/ports/runtime.ts";
import { type AdminOptions, administerLocally } from "./administration.ts";
import { ApiClient } from "./net/api-client.ts";
import { readerToken } from "./net/api-tokens.ts";
import { output } from "./output.ts";
import { asLocalError } from "./remote-administration.ts";
import { interruptSignal } from "./signals.ts";
import { sourcesOf } from "./sources.ts";
import { openWorkspace } from "./workspace.ts";

/** The registry waits for the docs at each, so these add up to about two minutes. */
const ATTEMPTS = 5;
/** A mirrored provider's two repositories are fetched one after the other, in up to three minutes each. */
const MIRRORED_WAIT = 6 * MINUTE;

/** As a reader, the command has docs of an earlier format read again, and costs the crawl nothing. */
const VISITOR = "command";

/** Standard output is for the answer alone. */
const ASIDE: Log = {
  info: (message) => output.hint(message),
  warn: (message) => output.hint(message),
  error: (message, fields) => output.error(message, fields),
};

type Versions = { from: string; to: string };

async function compareThere(url: string, { host, address }: PackageName, versions: Versions): Promise<Comparison> {
  const tokens = readerToken(url);
  if (tokens && !isSafeUrl(url)) {
    throw new RegistryError("invalid-input", `The token in ${tokens.place} travels only over https. Use that.`);
  }
  const root = host ? `${API_PATH}/mirror/${host}` : API_PATH;
  const path = `${root}/${address.kind}s/${formatAddress(address)}/compare?${new URLSearchParams(versions)}`;
  const api = new ApiClient({ url, tokens, attempts: ATTEMPTS, timeout: MINUTE });
  return api.json(`GET ${path}`, comparisonSchema).catch(asLocalError);
}

async function compareHere(
  flags: AdminOptions,
  { host, address: asked }: PackageName,
  versions: Versions,
): Promise<Comparison> {
  using workspace = await openWorkspace({ data: flags.data, state: flags.state, log: ASIDE });
  const signal = interruptSignal();
  return await administerLocally(workspace, { ...flags, signal }, async (_, { partitions, mirror }, principal) => {
    const access = await (host
      ? mirror().upstreamAt(host, asked, true)
      : mirror().fallbackFor(partitions.public, asked, true));
    if (access) {
      const [upstream, docs] = [
        access.upstream.usedBy({ actor: principal.actor }),
        new MirroredDocs(partitions.public, { stopping: signal }),
      ];
      return compareMirrored({ upstream, address: asked, docs, visitor: VISITOR }, versions, MIRRORED_WAIT);
    }
    const partition = await partitions.forReading(principal, asked);
    const described = await describePackage(partition.catalog(), asked);
    const [name, docs, sources] = [
      formatAddress(described.address),
      packageDocs(partition, described.address),
      sourcesOf(flags),
    ];
    return compareNamed({ ...described, name }, versions, async (version) => {
      await fetchDocs(partition, sources, { address: name, version, visitor: VISITOR }, signal);
      // A server may be reading the same version.
      return docs.wait(version, MINUTE);
    });
  });
}

/** Works on this machine's state, or with `registry` on a running registry. */
export function comparePackage(flags: AdminOptions, name: PackageName, versions: Versions): Promise<Comparison> {
  return flags.registry ? compareThere(flags.registry, name, versions) : compareHere(flags, name, versions);
}
