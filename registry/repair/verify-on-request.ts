import * as z from "zod";
import { messageOf } from "../domain/errors.ts";
import { withReason } from "../domain/reason.ts";
import { SECOND } from "../domain/time.ts";
import type { Ports } from "../ports/ports.ts";
import type { Log, LogFields } from "../ports/runtime.ts";
import { recordChanges } from "../tree/edit-tree.ts";
import type { Collection } from "./collection.ts";
import { storesOf } from "./verify.ts";
import { verifyPart } from "./verify-in-parts.ts";

const PART_TIME = SECOND;
const FETCH_TIME = 20 * SECOND;

/** What a runtime provides for an operator's `verify`. */
export interface Verifier {
  /** They expect every file that the tree names, and fetch lost ones at once, in this actor's name. */
  collections(actor: string): Promise<Collection[]>;
  /** Throws unless the key in use can sign. */
  checkSigningKey(repairs: boolean): Promise<void>;
  /** The public partition's. */
  ports: Ports;
  isCommand?: boolean;
  /** Set where a request may do only so much. */
  mostWork?: number;
  signal?: AbortSignal;
}

const findingSchema = z.object({
  level: z.enum(["info", "warn", "error"]),
  message: z.string(),
  package: z.string().optional(),
  version: z.string().optional(),
  files: z
    .array(z.object({ name: z.string(), sha256: z.string(), condition: z.enum(["damaged", "missing"]) }))
    .optional(),
  sha256: z.string().optional(),
});
type Finding = z.infer<typeof findingSchema>;

export const verificationSchema = z.object({
  findings: z.array(findingSchema).describe("What this part has found and done."),
  total_files: z.number().optional().describe("How many there are to hash. Only the first part says."),
  files: z.number().describe("How many were hashed so far."),
  bytes: z.number(),
  packages: z.number().describe("How many were looked at so far."),
  versions: z.number().describe("How many of their versions have damaged or missing files."),
  cursor: z.string().optional(),
  whole: z
    .boolean()
    .optional()
    .describe("Whether nothing is left that is damaged or missing. Only the last part says."),
});
export type Verification = z.infer<typeof verificationSchema>;

/** A log that collects its lines, and may pass them on to another. */
function collecting(findings: Finding[], other: Log | undefined): Log {
  const at = (level: Finding["level"]) => (message: string, fields?: LogFields) => {
    findings.push({ level, message, ...fields });
    other?.[level](message, fields);
  };
  return { info: at("info"), warn: at("warn"), error: at("error") };
}

async function countFiles(collections: readonly Collection[]): Promise<number> {
  let count = 0;
  for (const { blobs } of storesOf(collections)) for await (const _ of blobs.list()) count++;
  return count;
}

/** One part of an operator's `verify`, with its findings. */
export async function verifyOnRequest(
  { ports, isCommand, mostWork = Infinity, signal, ...verifier }: Verifier,
  { actor, reason, repairs, cursor = "" }: { actor: string; reason?: string; repairs: boolean; cursor?: string },
): Promise<Verification> {
  const findings: Finding[] = [];
  // A server's own log shows what was changed there.
  const log = collecting(findings, repairs && !isCommand ? ports.log : undefined);
  const collections = await verifier.collections(actor);
  if (repairs && !cursor) {
    // A disk that is in trouble must not keep the repair from doing what it can.
    await recordChanges(ports, actor, "(files)", [
      { action: "repair-started", detail: withReason(undefined, reason) },
    ]).catch((error: unknown) => log.warn(`The repair is not in the audit log: ${messageOf(error)}`));
  }
  const total_files = cursor ? undefined : await countFiles(collections);
  const { failures, ...verified } = await verifyPart(collections, cursor, {
    repairs,
    log,
    signal,
    fetchTime: isCommand ? undefined : FETCH_TIME,
    isSpent: ({ work, milliseconds }) => work >= mostWork || milliseconds >= PART_TIME,
  });
  if (verified.cursor) return { findings, total_files, ...verified };

  let whole = verified.versions + failures === 0;
  await verifier.checkSigningKey(repairs).catch((error: unknown) => {
    whole = false;
    log.error(messageOf(error));
  });
  return { findings, total_files, ...verified, whole };
}
