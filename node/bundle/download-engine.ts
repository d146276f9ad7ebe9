import * as z from "zod";
import type { BundledEngine, BundledFile } from "../../registry/bundle/manifest.ts";
import { type BundleChecks, verifyBundledEngine } from "../../registry/bundle/verify-bundle.ts";
import { decodeText } from "../../registry/domain/bytes.ts";
import { newestAllowed } from "../../registry/domain/constraints.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { checked, parseJson } from "../../registry/domain/json-file.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { canonicalVersion } from "../../registry/domain/version.ts";
import {
  ENGINE_KEY_NAME,
  ENGINE_PATH,
  engineChecksumsName,
  engineFilePath,
} from "../../registry/engine/release-names.ts";
import { DOCUMENT_BYTES, type RegistryClient } from "../../registry/net/registry-client.ts";
import type { ReleaseAsset } from "../../registry/ports/code-host.ts";
import { keepAsset } from "./download-provider.ts";

const listSchema = z.object({ versions: z.array(z.object({ id: z.string(), files: z.array(z.string()) })) });

/** Takes one release of OpenTofu from a registry's /engine/. `wanted` is `latest` or a version constraint. */
export async function downloadEngine(
  checks: BundleChecks,
  { url, remote }: RegistryClient,
  wanted: string,
  platforms: readonly string[],
): Promise<BundledEngine> {
  const base = `${url}${ENGINE_PATH}`;
  const { versions } = checked(listSchema, parseJson(await remote.bytes(`${base}/api.json`, DOCUMENT_BYTES, true)));
  const listed = versions
    .filter(({ id }) => canonicalVersion(id) === id)
    .map(({ id, files }) => ({ version: id, files }));
  const release = newestAllowed(listed, wanted === "latest" ? "" : wanted, "provider");
  if (!release) throw new RegistryError("not-found", `${base}/api.json lists no such version.`);
  const { version } = release;
  const archives = platforms.map((platform) => {
    const name = [".tar.gz", ".zip"]
      .map((ending) => `tofu_${version}_${platform}${ending}`)
      .find((file) => release.files.includes(file));
    if (name) return name;
    throw new RegistryError("not-found", `${version} has no build for ${platform}.`);
  });
  const attestations = ["", ".gpgsig", ".sig", ".pem"].map((ending) => engineChecksumsName(version) + ending);
  const files: BundledFile[] = [];
  for (const name of [...attestations.filter((file) => release.files.includes(file)), ...archives]) {
    const link = `${base}/${engineFilePath(version, name)}`;
    const read: ReleaseAsset["read"] = (consume) => remote.get(link, ({ body }) => consume(body), true);
    files.push(await keepAsset(checks.files, { name, url: link, read }));
  }
  const key = decodeText(await remote.bytes(`${base}/${ENGINE_KEY_NAME}`, LIMITS.keyBytes, true), ENGINE_KEY_NAME);
  const engine = { version, key, files };
  await verifyBundledEngine(checks, engine);
  return engine;
}
