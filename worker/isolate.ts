import type { D1Database, ExecutionContext } from "@cloudflare/workers-types";
import { actionsIssuerOf } from "../crawler/sources/github/oauth.ts";
import { gitHubSettingsOf } from "../crawler/sources/github/settings.ts";
import { createSources, SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import { Access, type PrivateRegistry } from "../registry/auth/access.ts";
import type { FrontDoor } from "../registry/auth/front-door.ts";
import { accessSettingsFrom } from "../registry/auth/settings.ts";
import { messageOf } from "../registry/domain/errors.ts";
import { type Countersigner, openCountersigner } from "../registry/domain/pgp/countersigning.ts";
import { readSettings } from "../registry/domain/settings.ts";
import { createR2Store } from "../registry/storage/cloudflare/r2-store.ts";
import { readOrCreateSigningKey } from "../registry/storage/object/signing-key.ts";
import { createSqlAccessStore } from "../registry/storage/sql/sql-access-store.ts";
import { Budget, type Share } from "./budget.ts";
import { throughEdgeCache } from "./edge-cache.ts";
import { type Env, type Message, settingsOf } from "./env.ts";
import { log } from "./log.ts";
import { frontDoor, sideRoutes } from "./routes.ts";
import { Side, type SideOptions } from "./side.ts";
import { openPrivateStorage, openStorage } from "./storage.ts";

function lazyCountersigner(env: Env, secret: string | undefined): () => Promise<Countersigner> {
  let signer: Countersigner | undefined;
  return async () => {
    signer ??= await openCountersigner(secret ?? (await readOrCreateSigningKey(createR2Store(env.BUCKET))));
    return signer;
  };
}

/** What lasts from one invocation to the next. Any number of isolates may run at once. */
export class Isolate {
  readonly #env: Env;
  readonly #share: Share;
  readonly #public: Side;
  readonly #private: (PrivateRegistry & { side: Side }) | undefined;
  readonly #access: Access;
  readonly #door: FrontDoor;

  constructor(env: Env, share: Share) {
    [this.#env, this.#share] = [env, share];
    const settings = settingsOf(env);
    const { variables, isClosed, baseUrl: publicUrl } = settings;
    const values = readSettings(SOURCE_SETTINGS, variables);
    const github = gitHubSettingsOf(values);
    const countersigner = lazyCountersigner(env, variables.TOFU_REGISTRY_SIGNING_KEY);
    const shared = { settings, countersigner, sources: createSources(values, log) };
    this.#public = new Side({ ...shared, open: (onChange, budget) => openStorage(env, onChange, budget) });
    const gitHub = { serverUrl: github.serverUrl, actionsIssuer: actionsIssuerOf(github) };
    this.#access = new Access(this.#public.context, {
      store: createSqlAccessStore(this.#public.storage.database),
      settings: accessSettingsFrom(variables, { isClosed, publicUrl, gitHub }),
      privateRegistry: async () => this.#private?.side.prepare().then(() => this.#private),
    });
    this.#private = env.PRIVATE && this.#openPrivate(env.PRIVATE, shared);
    this.#door = frontDoor(this.#public, this.#access, settings, github);
  }

  async fetch(request: Request, context: ExecutionContext): Promise<Response> {
    const { view } = this.#public;
    // While D1 is away, what is cached is still served.
    await this.#public.prepare().catch((error: unknown) => {
      if (view.generation === undefined) throw error;
      log.error(`The index cannot be read: ${messageOf(error)}`);
    });
    const respond = async (): Promise<Response> => this.#door.fetch(request, this.#env);
    const generation = view.isComplete && !this.#access.settings.isClosed ? view.generation : undefined;
    const response = generation === undefined ? respond() : throughEdgeCache(request, generation, context, respond);
    // This also lets a write finish when its sender hangs up.
    context.waitUntil(response.then(() => this.#finish()));
    return response;
  }

  /** Each side's tick is a job, so that it has an invocation's limits to itself. */
  async tick(now: number): Promise<void> {
    for (const side of this.#sides) await side.storage.send([{ job: "tick", now }]);
  }

  async run({ isPrivate, ...job }: Message): Promise<void> {
    const side = isPrivate ? this.#private?.side : this.#public;
    if (!side) return;
    for (const needed of new Set([this.#public, side])) await needed.prepare();
    const budget = new Budget(this.#share);
    await side.run(job, budget).finally(() => budget.end());
    await this.#finish();
  }

  get #sides(): Side[] {
    return this.#private ? [this.#public, this.#private.side] : [this.#public];
  }

  async #finish(): Promise<void> {
    for (const side of this.#sides) await side.finish();
  }

  #openPrivate(database: D1Database, shared: Omit<SideOptions, "open">): PrivateRegistry & { side: Side } {
    const access = this.#access;
    const side = new Side({
      ...shared,
      open: (onChange, budget) => openPrivateStorage(this.#env, database, access.namespaces, onChange, budget),
      guard: (context) => access.privateContext(context),
    });
    return { side, context: side.context, site: side.site, routes: sideRoutes(side, access) };
  }
}
