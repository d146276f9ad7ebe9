import * as z from "zod";
import { WHY } from "../../domain/reason.ts";
import {
  addReceiver,
  listReceivers,
  newReceiverSchema,
  receiverIdSchema,
  receiverRequestSchema,
  receiverSummarySchema,
  removeReceiver,
  testReceiver,
  testResultSchema,
} from "../../notify/receivers.ts";
import { NO_INPUT, operation } from "../operation.ts";

/** What `notify` does. */
export const NOTIFY_OPERATIONS = {
  listReceivers: operation({
    request: "GET /admin/receivers",
    summary: "The receivers of notifications, and their health",
    right: "admin",
    input: NO_INPUT,
    output: ["Oldest first.", z.array(receiverSummarySchema)],
    run: ({ notify, principal }) => listReceivers(notify, principal),
  }),
  addReceiver: operation({
    request: "POST /admin/receivers",
    summary: "Send notifications to a URL from now on",
    right: "admin",
    input: receiverRequestSchema.extend(WHY),
    output: ["The receiver, with its signing secret, which is never shown again.", newReceiverSchema, 201],
    run: ({ notify, principal }, { reason, ...request }) => addReceiver({ ...notify, reason }, request, principal),
  }),
  removeReceiver: operation({
    request: "DELETE /admin/receivers",
    summary: "Remove a receiver, and what waits for it",
    right: "admin",
    input: z.strictObject({ id: receiverIdSchema, ...WHY }),
    run: ({ notify, principal }, { id, reason }) => removeReceiver({ ...notify, reason }, id, principal),
  }),
  testReceiver: operation({
    request: "POST /admin/receivers/test",
    summary: "Send a receiver a test message now",
    right: "admin",
    input: z.strictObject({ id: receiverIdSchema }),
    output: ["Whether it arrived, and if not why.", testResultSchema],
    run: ({ notify, principal }, { id }) => testReceiver(notify, id, principal),
  }),
};
