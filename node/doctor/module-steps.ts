import type { ModuleAddress } from "../../registry/domain/address.ts";
import { quoted } from "../../registry/domain/errors.ts";
import { entryFolders } from "../../registry/domain/modules/module-paths.ts";
import { withoutUserInfo } from "../../registry/domain/urls.ts";
import { isOpenRepository } from "../../registry/net/module-sources.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { fetchModule, UnsupportedLocation } from "../net/fetch-module.ts";
import { openScratch } from "../scratch.ts";
import type { Diagnosis } from "./diagnosis.ts";

async function checkContent(diagnosis: Diagnosis, { remote }: RegistryClient, location: string): Promise<void> {
  using scratch = openScratch();
  const { archive, folder, repositories } = await fetchModule(scratch, remote, location);
  if (entryFolders(archive.folders.keys(), folder).length === 0) {
    const [other] = [...archive.folders.keys()].sort();
    const remedy =
      other === undefined ? "Publish it again, with its files." : `The location must end in ${quoted(`//${other}`)}.`;
    throw new Error(
      `It has no configuration in ${quoted(folder || ".")}, so clients silently get an empty module. ${remedy}`,
    );
  }
  for (const url of repositories.filter((one) => /^https?:/.test(one))) {
    if (await isOpenRepository(remote, url)) continue;
    diagnosis.warn(
      `${withoutUserInfo(url)} was cloned with this machine's git credentials. Whoever has no account on ${new URL(url).host} cannot install it, unless the registry keeps its archives.`,
    );
  }
  const [link] = archive.links;
  if (link) diagnosis.warn(`${quoted(link)} is a link, which clients unpack as an empty file.`);
  else diagnosis.pass(`The module came down whole, with ${archive.files.size} files.`);
}

export async function checkModuleSteps(
  diagnosis: Diagnosis,
  client: RegistryClient,
  address: ModuleAddress,
  version: string,
): Promise<void> {
  diagnosis.step = "location";
  const location = await client.moduleLocation(address, version);
  // Its query may be a signature, and its user a token.
  const shown = withoutUserInfo(location.replace(/\?.*/s, ""));
  if (/^[^./:]+(\.(tar\.gz|tgz|zip))?$/.test(shown)) {
    throw new Error(`The registry gives ${quoted(shown)}, which clients take for no URL. Start it with "./" or "/".`);
  }
  if (diagnosis.latest.headers?.has("x-terraform-get")) diagnosis.pass(`${version} is at ${shown}`);
  else diagnosis.warn("The answer has no X-Terraform-Get header. tofu does without, but terraform fails.");
  diagnosis.step = "download";
  await checkContent(diagnosis, client, location).catch((error: unknown) => {
    if (!(error instanceof UnsupportedLocation)) throw error;
    diagnosis.warn(`Not tried. ${error.message} An archive needs its extension, or ?archive=tar.gz.`);
  });
}
