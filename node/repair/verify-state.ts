import { crawlPackage } from "../../crawler/crawl-package.ts";
import { fetchDocs } from "../../crawler/docs/fetch-docs.ts";
import { createRegistry, type Registry } from "../../registry/app.ts";
import { formatAddress } from "../../registry/domain/address.ts";
import { messageOf, RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import type { Collection } from "../../registry/repair/collection.ts";
import { collectionsOf, type Fetchers } from "../../registry/repair/collections.ts";
import { usableCountersigner } from "../../registry/repair/signing-key.ts";
import {
  examineAll,
  forgetTraced,
  hashFiles,
  logDamage,
  storesOf,
  untracedFiles,
} from "../../registry/repair/verify.ts";
import { type RegistrySettings, settingsOf } from "../../registry/settings.ts";
import { startCommandRun } from "../crawling.ts";
import { output } from "../output.ts";
import { openAdapters } from "../server/adapters.ts";
import { interruptSignal } from "../signals.ts";
import { sourcesOf } from "../sources.ts";
import { type GitHubOptions, openWorkspace } from "../workspace.ts";
import { holdingsOf } from "./holdings.ts";

export type VerifyFlags = Partial<RegistrySettings> & GitHubOptions & { repair?: boolean };

/** A command asks the code host itself, and expects every file that the tree names. */
function commandFetchers(flags: VerifyFlags, signal: AbortSignal): Fetchers {
  return {
    expectsAll: true,
    async copy({ ports }, address, wished) {
      const outcome = await crawlPackage(await startCommandRun(ports, flags, signal), address, { wished });
      if (outcome.error) throw outcome.error;
    },
    async readDocs(partition, address, version) {
      const key = { address: formatAddress(address), version };
      const record = await fetchDocs(partition, sourcesOf(flags), key, signal);
      if (record?.problem) throw new RegistryError("not-found", `The docs of ${version}: ${record.problem}`);
    },
  };
}

async function hashAll(
  collections: Collection[],
  setAside: boolean,
  signal: AbortSignal,
): Promise<{ files: number; bytes: number; damaged: string[] }> {
  const stores = storesOf(collections);
  const totals = { files: 0, bytes: 0, damaged: [] as string[] };
  let count = 0;
  for (const { blobs } of stores) for await (const _ of blobs.list()) count++;
  await output.withProgress("Hashing", async (progress) => {
    for (const store of stores) {
      for await (const file of hashFiles(store, { setAside, onRead: () => signal.throwIfAborted() })) {
        totals.bytes += file.size;
        if (file.isDamaged) totals.damaged.push(file.sha256);
        progress(++totals.files, count);
      }
    }
  });
  return totals;
}

/** Returns whether the key in use can sign. One that is not made yet can. */
async function verifySigningKey({ adapters, settings }: Registry, repairs: boolean): Promise<boolean> {
  const stored = settings.signingKey ? undefined : await adapters.signingKey.read();
  if (!settings.signingKey && (!stored || (await usableCountersigner(stored.bytes)))) return true;
  try {
    if (stored && !repairs)
      throw new Error("The registry's signing key is damaged. `verify --repair` makes a new one.");
    await adapters.openCountersigner();
    return true;
  } catch (error) {
    output.error(messageOf(error));
    return false;
  }
}

/** What `verify` does. Returns whether everything is whole when it ends. */
export async function verifyState(flags: VerifyFlags): Promise<boolean> {
  const [signal, settings, repairs] = [interruptSignal(), settingsOf(process.env, flags), flags.repair === true];
  using workspace = await openWorkspace(flags);
  await using adapters = await openAdapters(workspace, settings, signal);
  const registry = createRegistry(adapters, settings);
  const holdings = await holdingsOf(registry, await registry.partitions.private());
  const collections = collectionsOf(holdings, commandFetchers(flags, signal));

  const { files, bytes, damaged } = await hashAll(collections, repairs, signal);
  const suspects = await untracedFiles(collections);
  for (const sha256 of damaged) suspects.set(sha256, "damaged");
  const unnamed = new Set(repairs ? [] : damaged);
  let [versions, failures] = [0, 0];
  for (const collection of collections) {
    for await (const { subject, damage, error } of examineAll(collection, { suspects, repairs })) {
      signal.throwIfAborted();
      for (const one of damage) logDamage(output, one);
      for (const { sha256 } of damage.flatMap((one) => one.files)) unnamed.delete(sha256);
      versions += damage.length;
      if (error === undefined) continue;
      failures++;
      output.error(`${subject} could not be verified: ${messageOf(error)}`, { package: subject });
    }
  }
  if (repairs) await forgetTraced(collections, suspects);
  for (const sha256 of unnamed) output.error(`The stored file ${sha256} is damaged. No version needs it.`, { sha256 });

  const isWhole = (await verifySigningKey(registry, repairs)) && versions + failures + unnamed.size === 0;
  const found = `${versions === 1 ? "1 version has" : `${versions || "No"} versions have`} damaged or missing files.`;
  const advice = isWhole || repairs ? "" : " `verify --repair` fetches again what it can, and unlists the rest.";
  output.info(`Hashed ${files} files (${describeBytes(bytes)}). ${found}${advice}`, { files, bytes, versions });
  return isWhole;
}
