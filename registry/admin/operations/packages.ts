import { difference, mapAsync, memoize, sortBy } from "es-toolkit";
import * as z from "zod";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { permits } from "../../auth/permissions.ts";
import { describePackage, isListed } from "../../catalog/describe-package.ts";
import { targetsOf } from "../../domain/access/grants.ts";
import { type Address, formatAddress, parseAddress } from "../../domain/address.ts";
import { RegistryError } from "../../domain/errors.ts";
import { FILE_STATES, PACKAGE_STATES } from "../../domain/package-states.ts";
import { addressAt, packagePath, packagePrefix } from "../../domain/tree-paths.ts";
import { latestOf } from "../../domain/version.ts";
import { accessTo } from "../../mirror/mirror-access.ts";
import { readStoredPackage, underRules } from "../../mirror/stored-package.ts";
import { wasImported } from "../../mirror/token-record.ts";
import type { Upstream } from "../../mirror/upstream.ts";
import { readMirroredJson } from "../../mirror/upstream-tree.ts";
import type { Partition } from "../../ports/partition.ts";
import { listAll } from "../../ports/tree.ts";
import { AT_ONCE } from "../../tree/logged-change.ts";
import { indexedPackage } from "../../tree/read-index.ts";
import { packagePrefixesOf } from "../../tree/read-tree.ts";
import { type AdminContext, operation } from "../operation.ts";
import { namespaceSchema } from "./privacy.ts";

/** A package costs a few queries, and a Worker's invocation may make a thousand. */
const PACKAGES_PER_PAGE = 100;
/** With this many, looking through all packages finds them soon enough. */
const MANY_FAILING = 1000;

const packageRowSchema = z.object({
  address: z.string().describe("With its upstream's host, if it has one."),
  kind: z.enum(["provider", "module"]),
  origin: z.enum(["crawled", "uploaded", "mirrored", "imported"]),
  host: z.string().optional().describe("The code host that it is crawled from."),
  private: z.boolean(),
  latest: z.string().optional().describe("The newest version that installs."),
  versions: z.number().describe("How many install."),
  states: z.array(z.enum(PACKAGE_STATES)),
});
export type PackageRow = z.infer<typeof packageRowSchema>;

const filterSchema = z.strictObject({
  kind: z.enum(["provider", "module"]).optional(),
  namespace: namespaceSchema.optional(),
  state: z.enum(PACKAGE_STATES).optional(),
  cursor: z.string().optional(),
});
type Filter = z.output<typeof filterSchema>;

/** One tree's packages. */
interface PackageSource {
  /** Orders the sources, and is one word of a cursor. */
  name: string;
  /** The next paths under a prefix. It may leave out those that cannot be in the state. */
  paths(prefix: string, after: string, state: Filter["state"]): Promise<string[]>;
  rows(addresses: Address[]): Promise<PackageRow[]>;
}

async function ownRows({ catalog, ports }: Partition, addresses: Address[]): Promise<PackageRow[]> {
  const records = await ports.crawlStore.get(addresses.map(formatAddress));
  const { index } = catalog();
  async function rowOf(address: Address): Promise<PackageRow> {
    const name = formatAddress(address);
    const indexed = await indexedPackage(index, address);
    const described = await describePackage(catalog(), address).catch((error: unknown) => {
      if (!(error instanceof RegistryError && ["not-found", "invalid-file"].includes(error.code))) throw error;
    });
    const listed = described?.versions.filter(isListed) ?? [];
    const states: PackageRow["states"] = [listed.length > 0 ? "listed" : "empty", ...(indexed?.states ?? [])];
    if (records.get(name)?.problem) states.push("failing");
    if (await index.problem(address)) states.push("invalid");
    const origin = indexed?.isUploaded ? "uploaded" : "crawled";
    const counts = { latest: latestOf(listed)?.version, versions: listed.length };
    const source = origin === "crawled" ? (described?.source ?? "") : "";
    const host = URL.canParse(source) ? new URL(source).host : undefined;
    return { address: name, kind: address.kind, origin, host, private: ports.isPrivate === true, ...counts, states };
  }
  return mapAsync(addresses, rowOf, { concurrency: AT_ONCE });
}

/** The sorted paths of the packages in a state that the index of files cannot select by. Undefined if any may be. */
async function pathsInState(partition: Partition, state: Filter["state"]): Promise<string[] | undefined> {
  if (state === "denied") return [];
  const index = await partition.index();
  if (state === "invalid") return (await index.problems()).map(({ path }) => path);
  if (state !== "failing") return undefined;
  const failing = await partition.ports.crawlStore.failing(MANY_FAILING);
  if (failing.length === MANY_FAILING) return undefined;
  const paths = failing.map(({ address }) => packagePath(parseAddress(address)));
  return difference(paths, await index.absent(paths)).sort();
}

function ownSource(partition: Partition): PackageSource {
  const knownPaths = memoize((state: Filter["state"]) => pathsInState(partition, state));
  return {
    name: partition.ports.isPrivate ? "0" : "1",
    async paths(prefix, after, wanted) {
      const known = await knownPaths(wanted);
      if (known) return known.filter((path) => path.startsWith(prefix) && path > after).slice(0, PACKAGES_PER_PAGE);
      const state = FILE_STATES.find((one) => one === wanted);
      return (await partition.index()).pathsUnder(prefix, { after, state, limit: PACKAGES_PER_PAGE });
    },
    rows: (addresses) => ownRows(partition, addresses),
  };
}

async function mirroredRow(upstream: Upstream, address: Address, isPrivateNamespace: boolean): Promise<PackageRow> {
  const row = { address: upstream.addressOf(address), kind: address.kind };
  try {
    const stored = await readStoredPackage(upstream, address);
    const versions = underRules(upstream, address, stored);
    const listed = versions.filter(isListed);
    const found = [...versions.map(({ state }) => state), stored.deprecations?.length ? "deprecated" : ""];
    const { isStoredRestricted } = await accessTo(upstream, address, { mayRead: true, isPrivateNamespace });
    const isImported = await wasImported(upstream.store, (await readMirroredJson(upstream.store, address)) ?? {});
    return {
      ...row,
      origin: isImported ? "imported" : "mirrored",
      private: isStoredRestricted,
      latest: latestOf(listed)?.version,
      versions: listed.length,
      states: [
        listed.length > 0 ? "listed" : "empty",
        ...PACKAGE_STATES.filter((state) => state !== "listed" && found.includes(state)),
      ],
    };
  } catch (error) {
    if (!(error instanceof RegistryError && error.code === "invalid-file")) throw error;
    return { ...row, origin: "mirrored", private: isPrivateNamespace, versions: 0, states: ["empty", "invalid"] };
  }
}

function mirroredSource({ partitions }: AdminContext, upstream: Upstream): PackageSource {
  const rowOf = async (address: Address): Promise<PackageRow> =>
    mirroredRow(upstream, address, await partitions.privacy.has(address.namespace));
  return {
    name: `2${upstream.host}`,
    async paths(prefix, after) {
      const paths = (await listAll(upstream.store.tree, prefix)).map(({ path }) => path);
      return paths.filter((path) => path > after).slice(0, PACKAGES_PER_PAGE);
    },
    rows: (addresses) => mapAsync(addresses, rowOf, { concurrency: AT_ONCE }),
  };
}

async function sourcesOf(context: AdminContext): Promise<PackageSource[]> {
  const { partitions, principal, mirror } = context;
  const own = await partitions.private();
  const upstreams = isRegistryAdmin(principal) ? await mirror().upstreams(0) : [];
  return [
    ...[...(own ? [own] : []), partitions.public].map(ownSource),
    ...sortBy(upstreams, ["host"]).map((upstream) => mirroredSource(context, upstream)),
  ];
}

/** In path order. A caller whose grants say how their namespaces start is not led through everyone else's. */
function prefixesOf({ principal }: AdminContext, { kind, namespace }: Filter): string[] {
  return packagePrefixesOf(namespace ? [namespace] : targetsOf(principal.grants, "approve"))
    .filter((prefix) => !kind || prefix.startsWith(packagePrefix(kind)))
    .sort();
}

/** A cursor names only a package that the caller may see, so the pages go on until they have one. */
async function listPackages(
  context: AdminContext,
  filter: Filter,
): Promise<{ packages: PackageRow[]; cursor?: string }> {
  const [from = "", fromPath = ""] = filter.cursor?.split(" ") ?? [];
  const packages: PackageRow[] = [];
  let examined = 0;
  for (const source of (await sourcesOf(context)).filter(({ name }) => name >= from)) {
    for (const prefix of prefixesOf(context, filter)) {
      for (let after: string | undefined = source.name === from ? fromPath : ""; after !== undefined; ) {
        const paths = await source.paths(prefix, after, filter.state);
        const visible = paths.flatMap((path) => {
          const address = addressAt(path);
          return address && permits(context.principal, "approve", address) ? { path, address } : [];
        });
        const taken = visible.slice(0, PACKAGES_PER_PAGE - examined);
        const rows = await source.rows(taken.map(({ address }) => address));
        packages.push(...rows.filter(({ states }) => !filter.state || states.includes(filter.state)));
        examined += taken.length;
        if (examined >= PACKAGES_PER_PAGE) return { packages, cursor: `${source.name} ${taken.at(-1)?.path}` };
        after = paths[PACKAGES_PER_PAGE - 1];
      }
    }
  }
  return { packages };
}

/** What `list` does. */
export const PACKAGE_OPERATIONS = {
  listPackages: operation({
    request: "GET /admin/packages",
    summary: "A page of the packages that the caller manages, the private ones first and the mirrored ones last",
    right: "reviewer",
    input: filterSchema,
    output: [
      "The last page has no cursor. An earlier one may be empty.",
      z.object({ packages: z.array(packageRowSchema), cursor: z.string().optional() }),
    ],
    run: listPackages,
  }),
};
