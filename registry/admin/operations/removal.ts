import { partition, uniq } from "es-toolkit";
import * as z from "zod";
import { permits } from "../../auth/permissions.ts";
import { EVERYTHING, namespaceOf, type Principal } from "../../domain/access/grants.ts";
import { parseVersionRange } from "../../domain/constraints.ts";
import type { FileReference } from "../../domain/file-references.ts";
import { WHY } from "../../domain/reason.ts";
import { SECOND } from "../../domain/time.ts";
import { addressAt } from "../../domain/tree-paths.ts";
import { cleanUpStep, GRACE } from "../../removal/clean-up.ts";
import { deleteVersion } from "../../removal/delete-version.ts";
import { type Holding, holdingOf, holdingsIn } from "../../removal/holding.ts";
import type { VersionFile } from "../../removal/version-files.ts";
import { packageUsage, usageSchema } from "../../usage/package-usage.ts";
import { openPackage } from "../managed-package.ts";
import { operation } from "../operation.ts";
import { decidedSchema, versionDecision } from "./decisions.ts";

const SHARERS_NAMED = 10;

const fileSchema = z.object({
  name: z.string().describe("Such as `archive`, `linux_amd64 zip` or `docs bundle`."),
  sha256: z.string(),
  size: z.number(),
  docs: z.boolean(),
});

const sharedFileSchema = fileSchema.extend({
  shared_with: z.array(z.string()).describe("Packages with their versions, or paths of invalid files."),
  shared_elsewhere: z.boolean().describe("Whether there are more, or some outside the caller's grants."),
});

const deletionSchema = decidedSchema.extend({
  dry_run: z.boolean(),
  already_deleted: z.boolean(),
  removed: z.array(fileSchema),
  shared: z.array(sharedFileSchema).describe("The files that stay."),
  usage: usageSchema,
});

const cleanUpSchema = z.object({
  removed: z.array(
    z.object({
      store: z.string().describe("`public`, `private`, an upstream's host, or that with `/cache`."),
      sha256: z.string(),
      size: z.number(),
      deleted: z.string().optional().describe("The deleted version that it was left of."),
    }),
  ),
  waiting: z.object({ files: z.number(), bytes: z.number() }).describe("Unused, and within their grace period."),
  abandoned: z.number().describe("How many unfinished uploads and downloads were removed."),
  problems: z.array(z.string()),
  cursor: z.string().optional(),
});

function fileView({ name, sha256, size, isDocs }: VersionFile): z.infer<typeof fileSchema> {
  return { name, sha256, size, docs: isDocs };
}

function sharedFileView(holding: Holding, principal: Principal, file: VersionFile): z.infer<typeof sharedFileSchema> {
  function nameOf({ path, version }: FileReference): string | undefined {
    const address = addressAt(path);
    if (!permits(principal, "admin", address ? namespaceOf(address) : EVERYTHING)) return undefined;
    return address && version ? `${holding.nameOf(address)} ${version}` : path;
  }
  const names = uniq(file.sharers.map(nameOf));
  const shown = names
    .filter((name) => name !== undefined)
    .sort()
    .slice(0, SHARERS_NAMED);
  return { ...fileView(file), shared_with: shown, shared_elsewhere: shown.length < names.length };
}

/** What `delete` and `clean-up` do. */
export const REMOVAL_OPERATIONS = {
  deleteVersion: operation({
    request: "POST /admin/delete",
    summary: "Remove a version's files and docs for good, and keep its number from being used again",
    right: "admin",
    input: versionDecision.extend({ dry_run: z.boolean().default(false) }),
    output: ["What went, or would go. Asking again finishes a deletion that was interrupted.", deletionSchema],
    async run(context, { address: named, version, reason, dry_run }) {
      const { principal, uploads } = context;
      const found = await openPackage(context, named);
      // Its own edit also drops the mirror's cached answers.
      const holding: Holding = {
        ...holdingOf(found.partition, found.upstream),
        edit: (_address, _actor, change) => found.edit(change),
      };
      const usage = await packageUsage(context, found, { range: parseVersionRange(version) });
      const seesAll = permits(principal, "admin", EVERYTHING);
      const options = { actor: principal.actor, reason, dryRun: dry_run, uploads, seesAll };
      const { wasDeleted, files } = await deleteVersion(holding, { address: found.address, version }, options);
      const [shared, removed] = partition(files, ({ sharers }) => sharers.length > 0);
      return {
        package: found.name,
        version,
        dry_run,
        already_deleted: wasDeleted,
        removed: removed.map(fileView),
        shared: shared.map((file) => sharedFileView(holding, principal, file)),
        usage,
      };
    },
  }),
  cleanUp: operation({
    request: "POST /admin/clean-up",
    summary: "One step of removing the stored files that nothing refers to",
    right: "registry-admin",
    input: z.strictObject({
      dry_run: z.boolean().optional(),
      grace_seconds: z
        .int()
        .nonnegative()
        .default(GRACE / SECOND)
        .describe("How long a file must have been unused."),
      deletions_only: z.boolean().optional().describe("Only remove what is left of deleted versions."),
      cursor: z.string().max(1000).optional(),
      ...WHY,
    }),
    output: ["Ask again with the cursor until there is none.", cleanUpSchema],
    async run({ partitions, mirror, uploads, principal }, { dry_run, grace_seconds, deletions_only, cursor, reason }) {
      const options = { dryRun: dry_run, grace: grace_seconds * SECOND, deletionsOnly: deletions_only, cursor };
      const holdings = await holdingsIn([partitions.public, await partitions.private()], mirror());
      return cleanUpStep(holdings, uploads, { ...options, actor: principal.actor, reason });
    },
  }),
};
