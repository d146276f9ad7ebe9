import * as z from "zod";
import type { BundledEngine, BundledFile } from "../../registry/bundle/manifest.ts";
import { type BundleChecks, verifyBundledEngine } from "../../registry/bundle/verify-bundle.ts";
import { decodeText, readAll } from "../../registry/domain/bytes.ts";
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
import { keepAsset } from "./gather-provider.ts";

const listSchema = z.object({ versions: z.array(z.object({ id: z.string(), files: z.array(z.string()) })) });

/** Takes one release of OpenTofu from a registry's /engine/. `wanted` is `latest` or a version constraint. */
export async function gatherEngine(
  checks: BundleChecks,
  { url, remote }: RegistryClient,
  wanted: string,
  platforms: readonly string[],
): Promise<BundledEngine> {
  const base = `${url}${ENGINE_PATH}`;
  const small = (name: string, limit: number): Promise<Uint8Array> =>
    remote.get(`${base}/${name}`, ({ body }) => readAll(body, limit, name), true);
  const { versions } = checked(listSchema, parseJson(await small("api.json", DOCUMENT_BYTES)));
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
    const asset = {
      name,
      url: link,
      read: <T>(consume: (content: ReadableStream<Uint8Array>) => Promise<T>): Promise<T> =>
        remote.get(link, ({ body }) => consume(body), true),
    };
    files.push(await keepAsset(checks.files, asset));
  }
  const engine = { version, key: decodeText(await small(ENGINE_KEY_NAME, LIMITS.keyBytes), ENGINE_KEY_NAME), files };
  await verifyBundledEngine(checks, engine);
  return engine;
}
