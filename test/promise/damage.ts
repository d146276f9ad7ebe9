import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Client, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { filesIn } from "../../testkit/files.ts";
import { type ProviderAssetOptions, providerAssets } from "../../testkit/releases.ts";

export const NET = "acme/net/aws";
export const CLOUD = "acme/cloud";

export const moduleFiles = (version: string) => ({ "main.tf": `output "version" { value = "${version}" }\n` });

export const cloudAssets = (version: string, signer?: ProviderAssetOptions["signer"]) =>
  providerAssets({ repository: "terraform-provider-cloud", version, platforms: [THIS_PLATFORM], signer });

/** A stored file, by its checksum or its reference in the tree, wherever in the state folder it is. */
export function storedFile({ data }: { data: string }, reference: string) {
  const state = join(data, ".registry");
  const found = filesIn(state).find((path) => path.endsWith(`/${reference.replace("sha256:", "")}`));
  const path = join(state, found ?? expect.fail(`${reference} is not stored`));
  const bytes = readFileSync(path);
  return {
    bytes,
    /** Keeps its size. */
    flip: () =>
      writeFileSync(
        path,
        bytes.map((byte, at) => (at === bytes.length >> 1 ? byte ^ 0xff : byte)),
      ),
    cut: () => writeFileSync(path, bytes.subarray(0, -20)),
    remove: () => rmSync(path),
    restore: () => writeFileSync(path, bytes),
    isWhole: () => existsSync(path) && bytes.equals(readFileSync(path)),
  };
}

/** The version that a real client installs for `>= 1.0`. */
export async function installed(client: Client, registryUrl: string, address: string) {
  const use = address.split("/").length === 2 ? requireProvider : useModule;
  const project = createProject(client, use(`${HOST}/${address}`, ">= 1.0"), { registryUrl });
  const { code, output } = await project.init();
  expect(code, output).toBe(0);
  return new RegExp(`${address} v?(\\d+\\.\\d+\\.\\d+)`).exec(output)?.[1];
}
