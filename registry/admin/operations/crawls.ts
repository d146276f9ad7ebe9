import { mapAsync } from "es-toolkit";
import * as z from "zod";
import { isRegistryAdmin } from "../../auth/admin/admins.ts";
import { awaitCrawl, type Crawl, crawlSchema } from "../../crawls/ask-crawl.ts";
import { crawlHealth, crawlHealthSchema } from "../../crawls/crawl-health.ts";
import { administers, EVERYTHING, targetsOf } from "../../domain/access/grants.ts";
import { RegistryError } from "../../domain/errors.ts";
import { WHY, withReason } from "../../domain/reason.ts";
import { SECOND } from "../../domain/time.ts";
import type { AuditEvent } from "../../ports/audit-log.ts";
import type { CrawlWork, VisitPurpose } from "../../ports/crawl-tasks.ts";
import type { Partition } from "../../ports/partition.ts";
import { partitionsShown } from "../../status/combined-figures.ts";
import { eventOf } from "../../tree/logged-change.ts";
import { packagesWithin } from "../../tree/read-tree.ts";
import { crawlStarter, visitOf, WAIT } from "../crawling.ts";
import { openPackage, type PackageName, packageNameSchema, requireOwn } from "../managed-package.ts";
import { type AdminContext, NO_INPUT, operation } from "../operation.ts";

const FOLLOWED_FOR = 2 * SECOND;

const crawlsSchema = z.object({ crawls: z.array(crawlSchema) });
const CRAWLS = "One for the public packages and one for the private ones, as needed. Follow any that has a `next`.";

const prefixSchema = z
  .string()
  .regex(/^[\w-]{0,100}$/, "must be the start of a namespace")
  .optional();

interface Asked {
  address?: PackageName;
  reason?: string;
  wait: boolean;
}

/** Without an address: the public partition, and the private one if the caller has anything there. */
async function partitionsOf({ partitions, principal }: AdminContext, targets: string[]): Promise<Partition[]> {
  const shown = await partitionsShown(partitions, partitions.public);
  const [, own] = shown;
  if (!own || isRegistryAdmin(principal)) return shown;
  const namespaces = [...(await partitions.privacy.read()).namespaces];
  const hasNamespace = namespaces.some((name) => administers(principal.grants, [{ scope: "admin", targets: [name] }]));
  return hasNamespace || (await packagesWithin(own.ports.tree, targets)).length > 0 ? shown : [partitions.public];
}

/** Crawls one package, or does `everything` for all that the caller administers. */
async function ask(
  context: AdminContext,
  { address, reason, wait }: Asked,
  { action, purpose, everything }: { action: string; purpose?: VisitPurpose; everything: CrawlWork },
): Promise<{ crawls: Crawl[] }> {
  const { principal, access } = context;
  const change = { action, detail: withReason(undefined, reason) };
  // An audit by cron on the server's machine is no news for the log.
  const isLogged = !context.isCommand || !purpose?.audit || reason !== undefined;
  const eventsFor = (subjects: string[]): AuditEvent[] =>
    isLogged ? subjects.map((subject) => eventOf(access.clock, principal.actor, subject, change)) : [];
  const found = address && requireOwn(await openPackage(context, address));
  const start = await crawlStarter(context, wait);
  if (found) {
    await found.read();
    const asked = { ...visitOf(found.address, purpose), events: eventsFor([found.name]) };
    return { crawls: [await start(found.partition, asked)] };
  }
  const targets = isRegistryAdmin(principal) ? [EVERYTHING] : [...new Set(targetsOf(principal.grants, "admin"))];
  const events = eventsFor(targets.map((target) => (target === EVERYTHING ? "" : target)));
  const crawls = await mapAsync(
    await partitionsOf(context, targets),
    (partition, at) => start(partition, { targets, work: everything, events: at === 0 ? events : [] }),
    { concurrency: context.isCommand ? 1 : 2 },
  );
  return { crawls };
}

/** What `crawl` and `audit` do. */
export const CRAWL_OPERATIONS = {
  crawl: operation({
    request: "POST /admin/crawl",
    summary: "Crawl one package now, or all that the caller administers",
    right: "admin",
    input: z.strictObject({
      address: packageNameSchema.optional(),
      provider_namespace: prefixSchema.describe("For the whole registry: only providers whose namespace starts so."),
      module_namespace: prefixSchema.describe("For the whole registry: only modules whose namespace starts so."),
      ...WHY,
      ...WAIT,
    }),
    output: [CRAWLS, crawlsSchema],
    async run(context, { provider_namespace: providerNamespace, module_namespace: moduleNamespace, ...asked }) {
      const isSweep = isRegistryAdmin(context.principal) && !asked.address;
      if (!isSweep && (providerNamespace ?? moduleNamespace) !== undefined)
        throw new RegistryError("invalid-input", "Only a sweep of the whole registry takes a prefix. Leave it out.");
      // A sweep counts for the whole registry's health, so a namespace's admin has each package visited instead.
      const everything: CrawlWork = isSweep
        ? { kind: "sweep", providerNamespace, moduleNamespace }
        : { kind: "within" };
      return ask(context, asked, { action: "crawl-requested", everything });
    },
  }),
  audit: operation({
    request: "POST /admin/audit",
    summary: "Check the listed versions of one package against their repository, or of all that the caller administers",
    right: "admin",
    input: z.strictObject({ address: packageNameSchema.optional(), ...WHY, ...WAIT }),
    output: [CRAWLS, crawlsSchema],
    run(context, asked) {
      const purpose = { audit: true };
      return ask(context, asked, { action: "audit-requested", purpose, everything: { kind: "within", purpose } });
    },
  }),
  crawlHealth: operation({
    request: "GET /admin/crawl-health",
    summary: "The packages whose crawl fails, and the latest refusals, among those that the caller administers",
    right: "admin",
    input: NO_INPUT,
    output: ["The first of each.", crawlHealthSchema],
    async run(context) {
      const targets = targetsOf(context.principal.grants, "admin");
      return crawlHealth(await partitionsOf(context, targets), targets);
    },
  }),
  followCrawl: operation({
    request: "GET /admin/crawl",
    summary: "How far a crawl has got. It waits two seconds for its end.",
    right: "admin",
    input: z.strictObject({
      id: z.string().max(100),
      after: z.coerce.number().int().nonnegative().default(0).describe("The `next` of the answer before."),
    }),
    output: ["With the reports that are new.", crawlSchema],
    async run({ partitions, principal }, { id, after }) {
      for (const { ports } of await partitionsShown(partitions, partitions.public)) {
        const task = await ports.crawlStore.tasks.get(id);
        if (task && administers(principal.grants, [{ scope: "admin", targets: task.targets }]))
          return awaitCrawl(ports, id, ports.clock.now() + FOLLOWED_FOR, after);
      }
      throw new RegistryError("not-found", "There is no such crawl. One that is done is kept for a week.");
    },
  }),
};
