import * as z from "zod";
import { isoTime } from "../domain/time.ts";
import { SUBMISSION_STATES, type Submission } from "../ports/author-stores.ts";

export const submissionSchema = z.object({
  id: z.number().int(),
  repository: z.string(),
  address: z.string(),
  submitter: z.string(),
  state: z.enum(SUBMISSION_STATES),
  reason: z.string().optional().describe("Why it was rejected."),
  submitted: z.string(),
});

export type SubmissionView = z.infer<typeof submissionSchema>;

export function submissionView({
  submittedAt,
  submitterId,
  repositoryId,
  ownerId,
  ...shown
}: Submission): SubmissionView {
  return { ...shown, submitted: isoTime(submittedAt) };
}
