import { nameVersions } from "../../registry/catalog/catalog.ts";
import { covers } from "../../registry/domain/access/grants.ts";
import { type Address, formatAddress, parseAddress, whyUnaddressable } from "../../registry/domain/address.ts";
import { latestOf } from "../../registry/domain/version.ts";
import type { RemoteListing, RemoteVersion } from "../../registry/net/documents.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { isMissingThere } from "../../registry/net/remote.ts";
import { serviceClient } from "../net/service-client.ts";
import { blameCredentials, findToken, howToGiveToken, reportCredentials } from "./credentials.ts";
import { discoverService } from "./discovery.ts";
import { Diagnosis, type Examination } from "./examination.ts";
import { walkModule } from "./module-steps.ts";
import { walkProvider } from "./provider-steps.ts";
import { type Standing, standingOf } from "./standing.ts";

export interface Wanted {
  address?: Address;
  version?: string;
  platform: string;
}

/** With no address, asking for one that is not there still shows whether the token is refused. */
const PROBES = { provider: "doctor/probe", module: "doctor/probe/none" };

function checkSource({ host }: Examination, address: Address): void {
  const problem = whyUnaddressable(address);
  if (problem) throw new Diagnosis("address", `${formatAddress(address)} cannot be a source: ${problem}.`);
  if (address.kind === "module" && !host.includes(".")) {
    throw new Diagnosis(
      "address",
      `Clients take ${host} for no registry, since a module's host needs a dot. Use its full name, or 127.0.0.1 for localhost.`,
    );
  }
}

function notListed(examination: Examination, address: Address, standing: Standing | undefined): Diagnosis {
  const { credential, host } = examination;
  const lack = `${host} does not list ${formatAddress(address)}.`;
  if (standing?.isKnown === false) return new Diagnosis("credentials", `${lack} ${standing.detail}`);
  if (standing) {
    const remedy = standing.grants.some((grant) => covers(grant, "read", address))
      ? "That covers it, so check the address, and that it was published."
      : `If it is private, the token may not read it: ask for a token or a trust rule that covers ${formatAddress(address)}.`;
    return new Diagnosis("listing", `${lack} ${standing.detail} ${remedy}`);
  }
  const privately =
    credential?.token.trim() === ""
      ? `If it is private: ${credential.place} is empty. In CI, check that the secret reaches this job.`
      : credential
        ? `If it is private, the token in ${credential.place} may not read it: ask for one that covers ${address.namespace}.`
        : `A private one looks the same without a token. ${howToGiveToken(examination)}`;
  return new Diagnosis("listing", `${lack} Check the address. ${privately}`);
}

function listingOf(
  examination: Examination,
  client: RegistryClient,
  address: Address,
): Promise<RemoteListing | undefined> {
  return examination.attempt("listing", () =>
    client
      .versions(address)
      .catch((error: unknown) => (isMissingThere(error) ? undefined : blameCredentials(examination, error))),
  );
}

function chooseVersion(
  examination: Examination,
  address: Address,
  listing: RemoteListing,
  version: string | undefined,
): RemoteVersion {
  const { versions, warnings } = listing;
  const malformed = listing.malformed + versions.filter(({ listedAs }) => listedAs?.startsWith("v")).length;
  for (const text of warnings) examination.warn("listing", `The registry warns: ${text}`);
  if (malformed > 0 && address.kind === "provider") {
    throw new Diagnosis(
      "listing",
      `The list has entries that are not written like 1.2.3 (${malformed}), and tofu then rejects all of it. The registry must leave them out.`,
    );
  }
  const chosen = version === undefined ? latestOf(versions) : versions.find((entry) => entry.version === version);
  if (!chosen) {
    const listed = nameVersions(versions.map((entry) => entry.version));
    const lack = listed ? `${version} is not listed, only ${listed}.` : "No version is listed.";
    throw new Diagnosis("listing", `${lack} On the registry, \`status ${formatAddress(address)}\` says why.`);
  }
  examination.pass("listing", `Versions listed: ${versions.length}. Trying ${chosen.version}.`);
  return chosen;
}

/** Does what `init` does, in its order, and throws a `Diagnosis` where that would fail. */
export async function walk(examination: Examination, { address, version, platform }: Wanted): Promise<void> {
  for (const { place, cause } of examination.settings.unreadable)
    examination.warn(
      "configuration",
      `${place} cannot be read (${cause}), so its tokens and host blocks are not used. Correct it.`,
    );
  if (address) checkSource(examination, address);
  const token = findToken(examination);
  const service = await discoverService(examination, token, address?.kind);
  const client = serviceClient(service.url, token, examination.outbound);
  const listing = await listingOf(examination, client, address ?? parseAddress(PROBES[service.kind]));
  const standing = token && !listing ? await standingOf(examination, service.url, token) : undefined;
  if (address && !listing) throw notListed(examination, address, standing);
  reportCredentials(examination, standing);
  if (!address || !listing) return;
  const chosen = chooseVersion(examination, address, listing, version);
  if (address.kind === "provider") await walkProvider(examination, client, address, chosen, platform);
  else await walkModule(examination, client, address, chosen.version);
}
