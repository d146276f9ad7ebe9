import * as z from "zod";
import { WHY } from "../../domain/reason.ts";
import { verificationSchema, verifyOnRequest } from "../../repair/verify-on-request.ts";
import { operation } from "../operation.ts";

/** What `verify` does. */
export const VERIFY_OPERATIONS = {
  verifyFiles: operation({
    request: "POST /admin/verify",
    summary: "One part of hashing every stored file, and of naming the versions that lack a whole one",
    right: "registry-admin",
    input: z.strictObject({
      repair: z
        .boolean()
        .default(false)
        .describe("Fetch again what can be, and unlist the rest until its files are back."),
      cursor: z.string().optional().describe("The last part's. Send the same `repair` with it."),
      ...WHY,
    }),
    output: ["Ask again with its cursor, until it has none.", verificationSchema],
    run: ({ verifier, principal: { actor } }, { repair: repairs, ...request }) =>
      verifyOnRequest(verifier, { ...request, repairs, actor }),
  }),
};
