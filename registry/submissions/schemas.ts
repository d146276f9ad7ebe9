import * as z from "zod";
import { reasonSchema } from "../domain/reason.ts";
import { stepSchema } from "../domain/steps.ts";
import { blockedProviderSchema, packageVersionsSchema } from "../keys/judge-survey.ts";
import { KEY_OUTCOMES } from "../keys/register-key.ts";
import { listedKeySchema } from "../status/list-keys.ts";
import { packageStatusSchema } from "../status/status-schema.ts";
import { submissionSchema } from "./submission-view.ts";

// What the authors' API takes and answers. Requests are strict, so that a misspelt `dry_run` changes nothing.

export const submissionRequest = z.strictObject({
  repository: z.string().describe("OWNER/REPO, or the repository's URL."),
});

export const crawlRequest = z.strictObject({
  tag: z.string().max(200).optional().describe("A tag to keep looking for, if its release is not complete yet."),
});

const CONFIRM = "Register the key even though it verifies no release.";
const DRY_RUN = "Only report.";

export const keyRequest = z.strictObject({
  key: z.string().describe("One or more armored public keys, with any text around them."),
  confirm: z.boolean().optional().describe(CONFIRM),
  dry_run: z.boolean().optional().describe(DRY_RUN),
});

export const keyQuery = z.strictObject({
  confirm: z.stringbool().optional().describe(`true or false. ${CONFIRM}`),
  dry_run: z.stringbool().optional().describe(`true or false. ${DRY_RUN}`),
});

export const decisionRequest = z.strictObject({
  reason: reasonSchema.describe("Users see it, for a revocation."),
  dry_run: keyRequest.shape.dry_run,
});
export const decisionQuery = keyQuery.pick({ dry_run: true });

const packageVersions = z.array(packageVersionsSchema);

export const sessionAnswer = z.object({
  id: z.number().int(),
  login: z.string(),
  csrf_token: z.string().describe("Send it as X-CSRF-Token with every change."),
});

export const crawlAnswer = z.object({
  address: z.string(),
  unfinished: z.string().optional().describe("Why the crawl is not complete. It goes on in the background."),
  status: packageStatusSchema,
});

export const acceptedAnswer = crawlAnswer.extend({ state: z.literal("accepted") });
export const pendingAnswer = z.object({ state: z.literal("pending"), address: z.string() });
export const submissionsAnswer = z.object({ submissions: z.array(submissionSchema) });
export const keysAnswer = z.object({ namespace: z.string(), keys: z.array(listedKeySchema) });
export const decisionAnswer = z.object({
  steps: z.array(stepSchema),
  withdrawn: packageVersions.describe("What a revocation has withdrawn, or with dry_run would."),
  stays_active: z
    .array(z.string())
    .describe("Where a revoked key is still trusted. NAMESPACE/* is any other provider there."),
});

export const keyAnswer = decisionAnswer.extend({
  outcome: z.enum(KEY_OUTCOMES),
  fingerprints: z.array(z.string()),
  verifies: packageVersions.describe("The existing releases that the keys verify."),
  blocks: z.array(blockedProviderSchema).describe("The providers whose next release would be refused."),
  listed: packageVersions.describe("What is listed as signed now, and was not before."),
  errors: z.array(z.string()).optional(),
  code: z.string().optional(),
});
