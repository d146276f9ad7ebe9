import * as z from "zod";

/** One line of text, which clients may print. */
export const reasonSchema = z
  .string()
  .max(500)
  .overwrite((text) => text.replace(/\p{Cc}+/gu, " ").trim())
  .min(1, "must say why");

/** The field of a request for a change that needs no reason. */
export const WHY = { reason: reasonSchema.optional().describe("Why, for the audit log.") };

/** An audit event's detail, followed by the reason that its actor gave. */
export function withReason(detail: string | undefined, reason: string | undefined): string | undefined {
  if (reason === undefined) return detail;
  return detail ? `${detail}. Reason: ${reason}` : `Reason: ${reason}`;
}
