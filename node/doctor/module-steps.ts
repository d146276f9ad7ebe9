import type { ModuleAddress } from "../../registry/domain/address.ts";
import { quoted } from "../../registry/domain/errors.ts";
import { entryFolders } from "../../registry/domain/modules/module-paths.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { fetchModule, UnsupportedLocation } from "../net/fetch-module.ts";
import { withScratch } from "../scratch.ts";
import { blameCredentials } from "./credentials.ts";
import { Diagnosis, type Examination } from "./examination.ts";

async function checkContent(examination: Examination, { remote }: RegistryClient, location: string): Promise<void> {
  const { archive, folder } = await withScratch((scratch) => fetchModule(scratch, remote, location));
  if (entryFolders(archive.folders.keys(), folder).length === 0) {
    const [other] = [...archive.folders.keys()].sort();
    const remedy =
      other === undefined ? "Publish it again, with its files." : `The location must end in ${quoted(`//${other}`)}.`;
    throw new Diagnosis(
      "download",
      `It has no configuration in ${quoted(folder || ".")}, so clients silently get an empty module. ${remedy}`,
    );
  }
  const [link] = archive.links;
  if (link) examination.warn("download", `${quoted(link)} is a link, which clients unpack as an empty file.`);
  else examination.pass("download", `The module came down whole, with ${archive.files.size} files.`);
}

export async function walkModule(
  examination: Examination,
  client: RegistryClient,
  address: ModuleAddress,
  version: string,
): Promise<void> {
  const location = await examination.attempt("location", () =>
    client.moduleLocation(address, version).catch((error: unknown) => blameCredentials(examination, error)),
  );
  // Its query may be a signature, and its user a token.
  const shown = location.replace(/\?.*/s, "").replace(/\/\/[^/]*@/, "//");
  if (/^[^./:]+(\.(tar\.gz|tgz|zip))?$/.test(shown)) {
    throw new Diagnosis(
      "location",
      `The registry gives ${quoted(shown)}, which clients take for no URL. Start it with "./" or "/".`,
    );
  }
  if (examination.latest.headers?.has("x-terraform-get")) examination.pass("location", `${version} is at ${shown}`);
  else
    examination.warn("location", "The answer has no X-Terraform-Get header. tofu does without, but terraform fails.");
  await examination.download("download", () =>
    checkContent(examination, client, location).catch((error: unknown) => {
      if (!(error instanceof UnsupportedLocation)) throw error;
      examination.warn("download", `Not tried. ${error.message} An archive needs its extension, or ?archive=tar.gz.`);
    }),
  );
}
