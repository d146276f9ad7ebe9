import type * as z from "zod";

/** How a caller proves who they are. */
export type Credential = "session" | "actions" | "token" | "admin";

/** One route under /api/v1. A feature exports a list of these, and `document.ts` names the list. */
export interface Operation {
  id: string;
  method: "get" | "post" | "put" | "delete";
  /** As Hono spells it, without /api/v1. */
  path: string;
  summary: string;
  /** Any one of them will do. */
  credentials?: readonly Credential[];
  query?: z.ZodObject;
  json?: z.ZodType;
  /** The media type of a body that is a file. */
  file?: string;
  /** By status: what it means, and its JSON's schema or its media type. Failures share one form, and are left out. */
  answers: Record<number, [meaning: string, body?: z.ZodType | string]>;
}
