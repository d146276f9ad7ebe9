import * as z from "zod";
import { requireScope } from "../../auth/permissions.ts";
import { requireOwnOwner, surveyOwner } from "../../crawls/add-owner.ts";
import { addRepository, previewRepository } from "../../crawls/add-repository.ts";
import { addSchema, foundSchema, namesPackage, namespaceFor, packageOptionsOf } from "../../crawls/add-request.ts";
import { crawlSchema } from "../../crawls/ask-crawl.ts";
import { formatAddress, nameOf } from "../../domain/address.ts";
import { WHY } from "../../domain/reason.ts";
import { groupOf, type Named } from "../../ports/code-host.ts";
import { crawlStarter, visitOf, WAIT } from "../crawling.ts";
import { partitionOf } from "../managed-package.ts";
import { type AdminContext, operation } from "../operation.ts";

const inputSchema = z.strictObject({ ...addSchema.shape, ...WHY, ...WAIT });
const outputSchema = z.object({
  package: z.string().optional(),
  owner: z.string().optional().describe("The namespace that an owner's packages go into."),
  crawl: crawlSchema.optional().describe("Absent after a dry run, and for a private group in a public namespace."),
  private_crawl: crawlSchema.optional().describe("For a group's private repositories, in a public namespace."),
  found: z.array(foundSchema).optional().describe("After a dry run, and for a group on a host of --forge."),
});
type Input = z.infer<typeof inputSchema>;
export type Added = z.infer<typeof outputSchema>;

async function addPackage(context: AdminContext, named: Named, input: Input): Promise<Added> {
  const options = { ...packageOptionsOf(named, input), reason: input.reason };
  if (input.dry_run) {
    const found = await previewRepository(context, named, options);
    return { package: found.package, found: [found] };
  }
  const start = await crawlStarter(context, input.wait);
  const { partition, address } = await addRepository(context, named, options);
  return { package: formatAddress(address), crawl: await start(partition, visitOf(address)) };
}

async function addOwner(context: AdminContext, owner: Named, input: Input): Promise<Added> {
  const namespace = namespaceFor(owner, input);
  const { actor } = requireScope(context.principal, "admin", namespace);
  requireOwnOwner(context.principal, owner);
  if (input.dry_run) return { owner: namespace, found: await surveyOwner(context, owner, namespace) };

  const start = await crawlStarter(context, input.wait);
  const found = owner.isOnDefaultHost ? undefined : await surveyOwner(context, owner, namespace);
  const partition = await partitionOf(context, namespace);
  const work = { kind: "owner", owner: namespace, group: groupOf(owner, namespace) } as const;
  const added: Added = { owner: namespace, found };
  // Without a public repository, the group's own name may be private.
  const mayBeSecret = found !== undefined && found.length > 0 && found.every((one) => one.private);
  if (partition.ports.isPrivate || !mayBeSecret) {
    await (await context.codeHost(partition.ports)).watchOwner(owner, namespace, actor, input.reason);
    added.crawl = await start(partition, { targets: [namespace], work });
  }
  const only = (found ?? []).flatMap((one) => (one.private && one.state !== "skipped" && one.package) || []);
  if (partition.ports.isPrivate || only.length === 0) return added;
  const own = await context.partitions.requirePrivate();
  return { ...added, private_crawl: await start(own, { targets: [namespace], work: { ...work, only } }) };
}

export const ADD_OPERATIONS = {
  add: operation({
    request: "POST /admin/add",
    summary: "Watch a repository, a module in it, or all of an owner's repositories, and crawl that",
    right: "admin",
    input: inputSchema,
    output: ["It is watched. Follow any crawl that has a `next`.", outputSchema],
    async run(context, input) {
      const namespace = nameOf(input.address?.trim().split("/")[0]);
      if (namespace) requireScope(context.principal, "admin", namespace);
      const host = await context.codeHost(context.partitions.public.ports);
      const named = host.named(input.repository);
      let isPackage = namesPackage(named, input);
      if (isPackage === undefined) {
        // First, so that the answer tells nobody else whether there is such a group.
        requireOwnOwner(context.principal, named);
        isPackage = !(await host.isOwner(named));
      }
      return (isPackage ? addPackage : addOwner)(context, named, input);
    },
  }),
};
