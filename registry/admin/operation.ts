import * as z from "zod";
import type { AccessPorts } from "../auth/access-ports.ts";
import type { Partitions } from "../auth/partitions.ts";
import type { CrawlHere } from "../crawls/ask-crawl.ts";
import type { Principal } from "../domain/access/grants.ts";
import { RegistryError } from "../domain/errors.ts";
import type { RequestLine } from "../http/route.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { NotifyPorts } from "../notify/notify-ports.ts";
import type { SubmissionStore } from "../ports/author-stores.ts";
import type { CodeHost } from "../ports/code-host.ts";
import type { Partition } from "../ports/partition.ts";
import type { Ports } from "../ports/ports.ts";
import type { Uploads } from "../ports/uploads.ts";
import type { Verifier } from "../repair/verify-on-request.ts";
import type { DownloadCounter } from "../usage/download-counter.ts";
import type { RunningMoves } from "./running-moves.ts";

/** What the operations work with: a server's parts, or those that a command opens over a data folder. */
export interface AdminServices {
  partitions: Partitions;
  access: AccessPorts;
  mirror(): Mirror;
  uploads: Uploads;
  verifier: Verifier;
  /** Absent where namespaces cannot be moved. */
  moves?: RunningMoves;
  downloads: DownloadCounter;
  notify: NotifyPorts;
  /** Set for a command on the server's machine, whose work may take as long as it needs. */
  isCommand?: boolean;
  /** The crawler over a partition's ports. A command's crawl runs to its end, and a server's has a deadline. */
  codeHost(ports: Ports): Promise<CodeHost>;
  crawlHere?: CrawlHere;
  submissions: SubmissionStore;
}

export interface AdminContext extends AdminServices {
  principal: Principal;
  /** The private partition under `/private`, and otherwise the public one. */
  partition: Partition;
}

/** Who may ask. With `admin` and `reviewer`, `run` must keep the caller within their grants. */
export type Right = "registry-admin" | "admin" | "reviewer";

/** One thing that an operator does. Its route, its OpenAPI entry and both kinds of `Administration` are made from this. */
export interface AdminOperation<Input extends z.ZodType = z.ZodType, Output = unknown> {
  /** Under /api/v1. The path's parameters are fields of the input. The others go in the query, or for POST and PUT as JSON. */
  request: RequestLine;
  summary: string;
  right: Right;
  input: Input;
  /** What the answer means, its schema, and its status if that is not 200. An undefined answer is sent as 204. */
  output?: [meaning: string, schema: z.ZodType<Output>, status?: 201];
  /** Under `/private` it answers for the private partition alone. */
  isPartitioned?: true;
  run(context: AdminContext, input: z.output<Input>): Promise<NoInfer<Output>>;
}

export function operation<Input extends z.ZodType, Output = void>(
  declaration: AdminOperation<Input, Output>,
): AdminOperation<Input, Output> {
  return declaration;
}

export const NO_INPUT = z.strictObject({});

/** A boolean that may arrive in a query. */
export const flagSchema = z.union([z.boolean(), z.stringbool()]);

/** Text that one of the domain's `parse…` functions reads. */
export function parsedBy<T>(parse: (text: string) => T): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof RegistryError)) throw error;
      context.addIssue({ code: "custom", message: error.message, params: { isSentence: true } });
      return z.NEVER;
    }
  });
}
