import PQueue from "p-queue";
import { BUNDLE_LIMITS, formatFor, type Manifest, nameOfBundled } from "../../registry/bundle/manifest.ts";
import type { BundleChecks } from "../../registry/bundle/verify-bundle.ts";
import { type Address, formatAddress, type ModuleAddress } from "../../registry/domain/address.ts";
import { newestAllowed } from "../../registry/domain/constraints.ts";
import { messageOf, quoted, RegistryError } from "../../registry/domain/errors.ts";
import type { Host } from "../../registry/domain/host.ts";
import { isPlainFolder } from "../../registry/domain/modules/module-location.ts";
import {
  isBuiltIn,
  type LockedProvider,
  type ProviderSource,
  providerSourceOf,
} from "../../registry/domain/modules/sources.ts";
import { platformOf } from "../../registry/domain/package-entry.ts";
import type { Progress } from "../../registry/ports/runtime.ts";
import { fetchModule } from "../net/fetch-module.ts";
import type { GitToken } from "../net/git-source.ts";
import { output } from "../output.ts";
import type { Scratch } from "../scratch.ts";
import { describeNeed, needsGitCredentials, needsRegistryToken } from "./credentials.ts";
import { describeSigner, downloadProvider, requireLocked } from "./downloads.ts";
import type { Registries } from "./registries.ts";
import { type ConfigurationNeeds, LOCK_FILE, type NamedModule } from "./walk-configuration.ts";

const DOWNLOADS_AT_ONCE = 4;

interface NeededProvider extends ProviderSource {
  version: string;
  locks: [file: string, entry: LockedProvider][];
}

export interface BuilderOptions {
  scratch: Scratch;
  checks: BundleChecks;
  registries: Registries;
  platforms: readonly string[];
  gitTokens: readonly GitToken[];
  progress: Progress;
}

const keyOf = ({ host, address }: { host: Host; address: Address }): string => `${host}/${formatAddress(address)}`;

/** Fills a manifest and the scratch store. What fails is named, and stops nothing else. */
export class BundleBuilder {
  readonly #manifest: Manifest = { format: 1, providers: [], modules: [], missing: [] };
  readonly #modules = new Map<string, Promise<NamedModule>>();
  readonly #providers = new Map<string, NeededProvider>();
  #done = 0;

  constructor(private readonly options: BuilderOptions) {}

  /** In an order that does not depend on which download ended first. */
  get manifest(): Manifest {
    const { providers, modules, missing } = this.#manifest;
    for (const list of [providers, modules]) list.sort((a, b) => (nameOfBundled(a) < nameOfBundled(b) ? -1 : 1));
    missing.sort();
    return { ...this.#manifest, format: formatFor(this.#manifest) };
  }

  /** Notes something that the bundle will lack. */
  addMissing(what: string): void {
    if (!this.#manifest.missing.includes(what)) this.#manifest.missing.push(what);
  }

  /** The newest version that fits, which then is part of the bundle. */
  async module(host: Host, address: ModuleAddress, constraint = ""): Promise<NamedModule> {
    const version = await this.#choose(host, address, constraint);
    const name = `${keyOf({ host, address })} ${version}`;
    if (this.#modules.size >= BUNDLE_LIMITS.packages)
      throw new Error(`A bundle holds at most ${BUNDLE_LIMITS.packages} modules. Make several.`);
    const module = this.#modules.get(name) ?? this.#fetchModule(host, address, version).finally(() => this.#advance());
    this.#modules.set(name, module);
    return module;
  }

  /** Everything in the lock file, since state may need what the code no longer names, and whatever it lacks. */
  async addProviders({ folder, defaultHost, locked, providers }: ConfigurationNeeds): Promise<void> {
    const lockFile = `${folder.replace(/\/+$/, "")}/${LOCK_FILE}`;
    for (const entry of locked) this.#want(entry, entry.version).locks.push([lockFile, entry]);
    const needed = new Map<string, { source: ProviderSource; constraints: Set<string> }>();
    for (const need of providers.filter((provider) => !isBuiltIn(provider))) {
      const source = providerSourceOf(need.source ?? need.name, defaultHost);
      if (!source) {
        this.addMissing(
          `The provider ${quoted(need.source ?? need.name)} of ${folder}. That is no provider's address.`,
        );
        continue;
      }
      const entry = needed.get(keyOf(source)) ?? { source, constraints: new Set() };
      needed.set(keyOf(source), entry);
      if (need.version?.trim()) entry.constraints.add(need.version);
    }
    for (const [name, { source, constraints }] of needed) {
      const [constraint, lock] = [[...constraints].join(", "), locked.find((entry) => keyOf(entry) === name)];
      try {
        if (lock && (constraint === "" || newestAllowed([lock], constraint, "provider"))) continue;
        if (lock)
          throw new Error(
            `It is locked at ${lock.version}, which ${quoted(constraint)} rules out. Run \`tofu init -upgrade\` first.`,
          );
        const { version } = this.#want(source, await this.#choose(source.host, source.address, constraint));
        output.warn(
          `${name} is not in ${lockFile}, so ${version} is taken. For -lockfile=readonly, run \`tofu init\` first.`,
        );
      } catch (error) {
        this.addMissing(`The provider ${name} of ${folder}. ${messageOf(error)}`);
      }
    }
  }

  async fetchProviders(): Promise<void> {
    const tasks = [...this.#providers].map(([name, wanted]) => async () => {
      await this.#fetchProvider(name, wanted).catch((error: unknown) =>
        this.addMissing(`The provider ${name}. ${messageOf(error)}`),
      );
      this.#advance();
    });
    await new PQueue({ concurrency: DOWNLOADS_AT_ONCE }).addAll(tasks);
  }

  #want({ host, address }: ProviderSource, version: string): NeededProvider {
    const name = `${keyOf({ host, address })} ${version}`;
    const wanted = this.#providers.get(name) ?? { host, address, version, locks: [] };
    this.#providers.set(name, wanted);
    return wanted;
  }

  async #choose(host: Host, address: Address, constraint: string): Promise<string> {
    const { versions } = await this.options.registries.find(host, address);
    const chosen = newestAllowed(versions, constraint, address.kind);
    if (chosen) return chosen.version;
    throw new RegistryError("not-found", `No listed version fits ${quoted(constraint)}. Check the constraint.`);
  }

  async #fetchModule(host: Host, address: ModuleAddress, version: string): Promise<NamedModule> {
    const name = `${keyOf({ host, address })} ${version}`;
    const { client } = await this.options.registries.find(host, address);
    const location = await client.moduleLocation(address, version);
    const module = await fetchModule(this.options.scratch, client.remote, location, this.options.gitTokens);
    const { sha256, folder, archive } = module;
    const hasContent = [...archive.folders.keys()].some((path) => `${path}/`.startsWith(folder && `${folder}/`));
    if (!hasContent || !isPlainFolder(folder))
      throw new Error(`Its archive has no configuration in ${quoted(folder || ".")}.`);
    const needs_token =
      (await needsRegistryToken(client, (asked) => asked.moduleLocation(address, version))) ||
      (await needsGitCredentials(client, module.repositories));
    this.#manifest.modules.push({ host, address: formatAddress(address), version, needs_token, sha256, folder });
    output.info(`Gathered ${name}${describeNeed({ needs_token })}`, { package: name, needs_token });
    return { ...module, name };
  }

  async #fetchProvider(name: string, wanted: NeededProvider): Promise<void> {
    const { checks, registries, platforms } = this.options;
    const { client } = await registries.find(wanted.host, wanted.address);
    const { provider, record } = await downloadProvider(checks, client, wanted, platforms);
    for (const [file, entry] of wanted.locks) requireLocked(record, entry, file);
    const absent = platforms.filter((platform) => !record.targets.map(platformOf).includes(platform));
    if (absent.length > 0) this.addMissing(`The provider ${name} for ${absent.join(", ")}. It has no such build.`);
    this.#manifest.providers.push(provider);
    output.info(`Gathered ${name} (${describeSigner(record)})${describeNeed(provider)}`, {
      package: name,
      needs_token: provider.needs_token,
    });
  }

  #advance(): void {
    this.options.progress(++this.#done, this.#modules.size + this.#providers.size);
  }
}
