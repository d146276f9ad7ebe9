import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import {
  type ModuleCall,
  type Needs,
  needsOfFile,
  needsOfFolder,
  type ProviderNeed,
} from "../../registry/domain/modules/module-needs.ts";
import { isConfiguration, isLocalSource, resolveWithin } from "../../registry/domain/modules/module-paths.ts";
import {
  defaultHostOf,
  type LockedProvider,
  readLockFile,
  registryModuleOf,
} from "../../registry/domain/modules/sources.ts";
import { withoutUserInfo } from "../../registry/domain/urls.ts";
import { inFile } from "../../registry/tree/read-tree.ts";
import type { FetchedModule } from "../net/fetch-module.ts";
import { isFile, isFolder } from "../paths.ts";
import type { BundleBuilder } from "./bundle-builder.ts";

export const LOCK_FILE = ".terraform.lock.hcl";

/** A module's folder, on this machine or inside an archive. */
interface ModuleFolder {
  name: string;
  needs: Needs;
  at(path: string): ModuleFolder | undefined;
}

export type NamedModule = FetchedModule & { name: string };

export interface ConfigurationNeeds {
  folder: string;
  defaultHost: Host;
  locked: LockedProvider[];
  providers: ProviderNeed[];
}

function filesIn(folder: string, isWanted: (name: string) => boolean): Map<string, Needs> {
  const names = isFolder(folder) ? readdirSync(folder).filter(isWanted) : [];
  const files = names.map((name) => join(folder, name)).filter(isFile);
  return new Map(files.map((path) => [path, needsOfFile(path, readFileSync(path))]));
}

function localFolder(folder: string): ModuleFolder | undefined {
  const files = filesIn(folder, isConfiguration);
  if (files.size === 0) return undefined;
  const name = relative(".", realpathSync(folder)) || ".";
  return { name, needs: needsOfFolder(files), at: (path) => localFolder(join(name, path.replaceAll("\\", "/"))) };
}

function archiveFolder(module: NamedModule, folder: string | undefined): ModuleFolder | undefined {
  const needs = folder === undefined ? undefined : module.archive.folders.get(folder);
  if (folder === undefined || !needs) return undefined;
  const name = folder === module.folder ? module.name : `${module.name} (${folder || "."})`;
  return { name, needs, at: (path) => archiveFolder(module, resolveWithin(folder, path)) };
}

function rootFolder(folder: string): ModuleFolder {
  const root = localFolder(folder);
  if (!root)
    throw new RegistryError(
      "not-found",
      `${folder} has no .tf or .tofu file. Name the folders in which you run \`init\`.`,
    );
  const isTest = (name: string): boolean => /\.(tf|tofu)test\.(hcl|json)$/.test(name);
  const tests = [folder, join(folder, "tests")].flatMap((place) => [...filesIn(place, isTest).values()]);
  root.needs.calls.push(...tests.flatMap(({ calls }) => calls));
  return root;
}

async function follow(
  builder: BundleBuilder,
  from: ModuleFolder,
  call: ModuleCall,
  defaultHost: Host,
): Promise<ModuleFolder> {
  const { source = "", version, isComputed } = call;
  if (isComputed)
    throw new Error(
      "Its source or version is an expression, which only the client can evaluate. Bundle a folder that spells it out.",
    );
  let place = isLocalSource(source) ? from.at(source) : undefined;
  if (!isLocalSource(source)) {
    const named = registryModuleOf(source, defaultHost);
    if (!named) throw new Error("It comes from no registry. Publish it to one, or copy it beside the configuration.");
    const module = await builder.module(named.host, named.address, version);
    place = archiveFolder(module, resolveWithin(module.folder, named.folder));
  }
  if (place) return place;
  throw new Error("There is no configuration in that folder. Correct the path.");
}

/** Checks that a folder is a configuration, before anything is downloaded for any. */
export async function openConfiguration(
  folder: string,
): Promise<(builder: BundleBuilder) => Promise<ConfigurationNeeds>> {
  const root = rootFolder(folder);
  const lockFile = join(folder, LOCK_FILE);
  const locked = existsSync(lockFile) ? await inFile(lockFile, () => readLockFile(readFileSync(lockFile))) : [];
  const defaultHost = defaultHostOf(locked);

  return async (builder) => {
    const places = new Map([[root.name, root]]);
    for (const place of places.values()) {
      for (const problem of place.needs.problems)
        builder.addMissing(`Whatever an unreadable file of ${place.name} needs. ${problem}`);
      for (const call of place.needs.calls) {
        try {
          const called = await follow(builder, place, call, defaultHost);
          if (!places.has(called.name)) places.set(called.name, called);
        } catch (error) {
          // A raw source may hold a password or a key.
          const source = withoutUserInfo(call.source ?? "").replace(/([?&](?!ref=)[^=&]*=)[^&]*/g, "$1…");
          builder.addMissing(
            `The module ${quoted(call.name)} of ${place.name}, from ${quoted(source)}. ${messageOf(error)}`,
          );
        }
      }
    }
    return { folder, defaultHost, locked, providers: [...places.values()].flatMap(({ needs }) => needs.providers) };
  };
}
