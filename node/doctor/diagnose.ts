import { covers } from "../../registry/domain/access/grants.ts";
import { type Address, formatAddress, parseAddress, whyUnaddressable } from "../../registry/domain/address.ts";
import type { Host } from "../../registry/domain/host.ts";
import type { Step } from "../../registry/domain/steps.ts";
import { latestOf, nameVersions } from "../../registry/domain/version.ts";
import type { RemoteListing, RemoteVersion } from "../../registry/net/documents.ts";
import { RegistryClient } from "../../registry/net/registry-client.ts";
import { unlessMissingThere } from "../../registry/net/remote.ts";
import { readClientSettings } from "../net/client-settings.ts";
import { findToken, howToGiveToken, reportCredentials } from "./credentials.ts";
import { Diagnosis } from "./diagnosis.ts";
import { discoverService } from "./discovery.ts";
import { identify, type TokenIdentity } from "./identity.ts";
import { checkModuleSteps } from "./module-steps.ts";
import { checkProviderSteps } from "./provider-steps.ts";

export interface Wanted {
  address?: Address;
  version?: string;
  platform: string;
}

/** With no address, asking for one that is not there still shows whether the token is refused. */
const PROBES = { provider: "doctor/probe", module: "doctor/probe/none" };

function checkSource(diagnosis: Diagnosis, address: Address): void {
  diagnosis.step = "address";
  const { host } = diagnosis;
  const problem = whyUnaddressable(address);
  if (problem) throw new Error(`${formatAddress(address)} cannot be a source: ${problem}.`);
  if (address.kind === "module" && !host.includes(".")) {
    throw new Error(
      `Clients take ${host} for no registry, since a module's host needs a dot. Use its full name, or 127.0.0.1 for localhost.`,
    );
  }
}

function failNotListed(diagnosis: Diagnosis, address: Address, identity: TokenIdentity | undefined): never {
  const { credential, host } = diagnosis;
  const lack = `${host} does not list ${formatAddress(address)}.`;
  if (identity?.isKnown === false) {
    diagnosis.step = "credentials";
    throw new Error(`${lack} ${identity.detail}`);
  }
  if (identity) {
    const remedy = identity.grants.some((grant) => covers(grant, "read", address))
      ? "That covers it, so check the address, and that it was published."
      : `If it is private, the token may not read it: ask for a token or a trust rule that covers ${formatAddress(address)}.`;
    throw new Error(`${lack} ${identity.detail} ${remedy}`);
  }
  const privately =
    credential?.token.trim() === ""
      ? `If it is private: ${credential.place} is empty. In CI, check that the secret reaches this job.`
      : credential
        ? `If it is private, the token in ${credential.place} may not read it: ask for one that covers ${address.namespace}.`
        : `A private one looks the same without a token. ${howToGiveToken(diagnosis)}`;
  throw new Error(`${lack} Check the address. ${privately}`);
}

function chooseVersion(
  diagnosis: Diagnosis,
  address: Address,
  listing: RemoteListing,
  version: string | undefined,
): RemoteVersion {
  diagnosis.step = "listing";
  const { versions, warnings } = listing;
  const malformed = listing.malformed + versions.filter(({ listedAs }) => listedAs?.startsWith("v")).length;
  for (const text of warnings) diagnosis.warn(`The registry warns: ${text}`);
  if (malformed > 0 && address.kind === "provider") {
    throw new Error(
      `The list has entries that are not written like 1.2.3 (${malformed}), and tofu then rejects all of it. The registry must leave them out.`,
    );
  }
  const chosen = version === undefined ? latestOf(versions) : versions.find((entry) => entry.version === version);
  if (!chosen) {
    const listed = nameVersions(versions.map((entry) => entry.version));
    const lack = listed ? `${version} is not listed, only ${listed}.` : "No version is listed.";
    throw new Error(`${lack} On the registry, \`status ${formatAddress(address)}\` says why.`);
  }
  diagnosis.pass(`Versions listed: ${versions.length}. Trying ${chosen.version}.`);
  return chosen;
}

/** Does what `init` does, in its order, and stops where that would fail. */
async function runSteps(diagnosis: Diagnosis, { address, version, platform }: Wanted): Promise<void> {
  for (const { place, cause } of diagnosis.settings.unreadable)
    diagnosis.warn(`${place} cannot be read (${cause}), so its tokens and host blocks are not used. Correct it.`);
  if (address) checkSource(diagnosis, address);
  const token = findToken(diagnosis);
  const service = await discoverService(diagnosis, token, address?.kind);
  const client = new RegistryClient({
    url: service.url.origin,
    service: service.url,
    token,
    outbound: diagnosis.outbound,
  });
  const asked = address ?? parseAddress(PROBES[service.kind]);
  diagnosis.step = "listing";
  const listing = await client.versions(asked).catch(unlessMissingThere);
  const identity = token && !listing ? await identify(diagnosis, service.url, token) : undefined;
  if (address && !listing) failNotListed(diagnosis, address, identity);
  reportCredentials(diagnosis, identity);
  if (!address || !listing) return;
  const chosen = chooseVersion(diagnosis, address, listing, version);
  if (address.kind === "provider") await checkProviderSteps(diagnosis, client, address, chosen, platform);
  else await checkModuleSteps(diagnosis, client, address, chosen.version);
}

/** Shows each step. Returns whether `init` would succeed. */
export async function diagnose(host: Host, wanted: Wanted, show: (step: Step) => void): Promise<boolean> {
  const diagnosis = new Diagnosis(host, readClientSettings(), show);
  try {
    await runSteps(diagnosis, wanted);
    return true;
  } catch (error) {
    show(diagnosis.explain(error));
    return false;
  }
}
