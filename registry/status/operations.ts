import * as z from "zod";
import type { Operation } from "../http/operation.ts";
import { packageStatusSchema } from "./status-schema.ts";

const status = {
  method: "get",
  summary: "When a package was last checked, and why each of its tags is or is not listed",
  answers: { 200: ["Its status.", packageStatusSchema] },
} satisfies Partial<Operation>;

export const STATUS_OPERATIONS: Operation[] = [
  { ...status, id: "getProviderStatus", path: "/providers/:namespace/:name/status" },
  { ...status, id: "getModuleStatus", path: "/modules/:namespace/:name/:system/status" },
  {
    id: "getOpenApi",
    method: "get",
    path: "/openapi.json",
    summary: "This document",
    answers: { 200: ["OpenAPI 3.1.", z.object({ openapi: z.string() })] },
  },
];
