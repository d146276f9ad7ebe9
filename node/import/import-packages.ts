import { uniqBy } from "es-toolkit";
import {
  type Address,
  addressOf,
  asWritten,
  formatAddress,
  type ModuleAddress,
  type Name,
  nameOf,
  type ProviderAddress,
} from "../../registry/domain/address.ts";
import { quoted, RegistryError } from "../../registry/domain/errors.ts";
import { hostOf } from "../../registry/domain/host.ts";
import { copyModule } from "./copy-module.ts";
import { copyProvider } from "./copy-provider.ts";
import { ImportRun, type PackageImport, type RunOptions } from "./import-run.ts";
import { type DestinationFlags, withDestination } from "./open-destination.ts";
import { type OtherPackage, OtherRegistry, type RegistryName } from "./other-registry.ts";
import { printReport } from "./report.ts";

export type ImportFlags = DestinationFlags &
  RunOptions & {
    from: RegistryName;
    into?: Name;
    allPublic?: boolean;
    trustKey?: string[];
    upstreamOrigin?: string[];
  };

/** A namespace or an address, without the host that a `source` argument starts with. */
function parseSubject(text: string, { host }: RegistryName): string {
  const [first = "", ...rest] = text.trim().replace(/\/+$/, "").split("/");
  const hasHost = rest.length > 0 && /[.:]/.test(first) && hostOf(first) === host;
  const subject = (hasHost ? rest : [first, ...rest]).join("/");
  if (nameOf(subject) || addressOf(subject)) return subject;
  throw new RegistryError(
    "invalid-input",
    `${quoted(text)} names nothing on ${host}. Write NAMESPACE, NAMESPACE/NAME for a provider, or NAMESPACE/NAME/SYSTEM for a module.`,
  );
}

async function addressesIn(run: ImportRun, registry: OtherRegistry, subjects: string[]): Promise<Address[]> {
  const addresses: Address[] = [];
  for (const subject of subjects) {
    const names = subject.includes("/") ? [subject] : await run.attempt(() => registry.packagesIn(subject));
    if ("outcome" in names) run.addProblem(subject, registry.host, names.reason);
    for (const name of "outcome" in names ? [] : names) {
      const address = addressOf(name);
      if (!address)
        run.addProblem(name, registry.host, "No package can have that name here. Publish it under another.");
      // The other registry must not choose which of our namespaces is written to.
      else if (name !== subject && address.namespace !== nameOf(subject))
        run.addProblem(
          name,
          registry.host,
          `It is listed for ${subject}, and is not in ${subject}. To take it, name it.`,
        );
      else addresses.push(asWritten(address, name));
    }
  }
  return uniqBy(addresses, formatAddress);
}

async function importPackage(
  run: ImportRun,
  registry: OtherRegistry,
  address: Address,
  flags: ImportFlags,
): Promise<void> {
  const here = { ...address, namespace: flags.into ?? address.namespace };
  const from = `${registry.host}/${formatAddress(address)}`;
  const rival = run.reports.find((report) => report.address === formatAddress(here) && report.private !== undefined);
  if (rival) return run.addProblem(rival.address, from, `${rival.from} has that address here. Use another --into.`);
  const other = await run.attempt(() => registry.open(address));
  if ("outcome" in other) return run.addProblem(formatAddress(here), from, other.reason);
  const into = await run.open(here, from);
  if (!into) return;
  const { notes } = into.report;
  if (other.malformed > 0)
    notes.push(`Entries of its list that are no version, and were left out: ${other.malformed}.`);
  notes.push(...other.warnings.map((warning) => `${registry.host} warns: ${warning}`));
  if (other.versions.length === 0) into.report.problem = "It has no version there that this caller may see.";
  const rules = { mustBeOpen: !into.holdings.private && !flags.allPublic, trusted: flags.trustKey ?? [] };
  await (address.kind === "module"
    ? copyModule(into as PackageImport<ModuleAddress>, other as OtherPackage<ModuleAddress>, rules)
    : copyProvider(into as PackageImport<ProviderAddress>, other as OtherPackage<ProviderAddress>, rules));
}

/** Copies every version of packages, or of whole namespaces, from another registry. Returns whether all are here now. */
export async function importPackages(named: string[], flags: ImportFlags): Promise<boolean> {
  const subjects = named.map((text) => parseSubject(text, flags.from));
  const registry = new OtherRegistry(flags.from, flags.upstreamOrigin);
  return withDestination(flags, async (destination, admin) => {
    const run = new ImportRun(destination, admin, { ...flags, public: flags.public || flags.allPublic });
    for (const address of await addressesIn(run, registry, subjects))
      await importPackage(run, registry, address, flags);
    return printReport(run.reports, flags.dryRun);
  });
}
