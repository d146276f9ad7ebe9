import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Client, createProject, HOST, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { filesIn } from "../../testkit/files.ts";
import { type ProviderAssetOptions, providerAssets } from "../../testkit/releases.ts";
import { createWarmWorld } from "../support/warm.ts";
import { TOKEN } from "../support/world.ts";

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

export const VERSIONS = ["1.0.0", "1.1.0"];

/** A crawled provider and module with kept copies. `files` are the archives of their newest versions. */
export async function crawledWorld(options: { private?: boolean } = {}) {
  const world = await createWarmWorld({ tokens: [TOKEN], env: { TOFU_REGISTRY_KEEP_ARCHIVES: "true" } });
  const provider = world.github.createRepo("acme/terraform-provider-cloud", options);
  const module = world.github.createRepo("acme/terraform-aws-net", options);
  provider.commit({ "docs/index.md": "# Cloud" });
  for (const version of VERSIONS) {
    provider.release(`v${version}`, cloudAssets(version));
    module.commit({ ...moduleFiles(version), "README.md": "# Net" });
    module.tag(`v${version}`);
  }
  for (const { fullName } of [provider, module]) await world.ok("add", fullName);
  const tree = join(world.data, options.private ? ".registry/private/tree" : "");
  const fileOf = (address: string) => JSON.parse(readFileSync(join(tree, world.pathOf(address)), "utf8"));
  const references = [fileOf(CLOUD).versions[0].targets[0].kept, fileOf(NET).versions[0].kept];
  return { world, provider, module, fileOf, files: references.map((reference) => storedFile(world, reference)) };
}
