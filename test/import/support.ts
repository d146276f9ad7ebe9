import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { afterAll, beforeAll, expect } from "vitest";
import type { PackageReport } from "../../node/import/report.ts";
import { splitFolder } from "../../registry/domain/modules/module-location.ts";
import { type Environment, temporaryFolder } from "../../testkit/processes.ts";
import { bearer } from "../../testkit/servers.ts";
import { ADMIN_TOKEN, type Registry, startRegistry } from "../http/runtimes.ts";
import { runWarm } from "../support/warm.ts";

export const AS_ADMIN = bearer(ADMIN_TOKEN);

/** One server for a file's tests, each of which has namespaces of its own. */
export function sharedRegistry() {
  const shared = {} as Registry;
  beforeAll(async () => void Object.assign(shared, await startRegistry("node")));
  afterAll(() => shared.stop());
  return shared;
}

export async function makePrivate(registry: Registry, namespace: string) {
  const response = await registry.get(`/api/v1/access/namespaces/${namespace}`, { method: "PUT", ...AS_ADMIN });
  expect(response.status).toBe(204);
}

/** Runs a command that ends with the report. `outcomes` has each version's, by `ADDRESS VERSION`. */
export async function moveIn(args: string[], env: Environment = {}) {
  const result = await runWarm(args, { env: { HOME: temporaryFolder(), TOFU_REGISTRY_TOKEN: ADMIN_TOKEN, ...env } });
  expect(result.output).not.toContain(ADMIN_TOKEN);
  const { packages = [], totals } = JSON.parse(result.stdout.trim().split("\n").at(-1) || "{}");
  const reports: PackageReport[] = packages;
  const versions = reports.flatMap(({ address, versions }) => versions.map((one) => ({ address, ...one })));
  return {
    ...result,
    totals,
    packages: reports,
    outcomes: Object.fromEntries(versions.map(({ address, version, outcome }) => [`${address} ${version}`, outcome])),
    of: (version: string) => versions.find((one) => one.version === version),
  };
}

/** Each listed version's date. */
export async function datesIn(registry: Registry, address: string) {
  const isProvider = address.split("/").length === 2;
  const body = await registry.json(`/v1/${isProvider ? "providers" : "modules"}/${address}/versions`, AS_ADMIN);
  const { versions } = isProvider ? body : body.modules[0];
  return Object.fromEntries(versions.map(({ version, discovered }) => [version, discovered]));
}

/** The files that clients get for a module's version, and the module's folder among them. */
export async function servedFiles(registry: Registry, address: string, version: string) {
  const { location } = await registry.json(`/v1/modules/${address}/${version}/download`, AS_ADMIN);
  const { source, folder } = splitFolder(location);
  const entries = await unpackTar(gunzipSync(await registry.bytes(source)));
  const files = entries.filter(({ header }) => header.type === "file");
  return {
    folder,
    files: Object.fromEntries(files.map(({ header, data }) => [header.name, Buffer.from(data ?? []).toString()])),
  };
}
