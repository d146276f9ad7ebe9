import { omit } from "es-toolkit";
import type { Context } from "hono";
import * as z from "zod";
import { RegistryError } from "../domain/errors.ts";
import { LIMITS } from "../domain/limits.ts";
import { readJson, readQuery } from "../http/request-body.ts";
import {
  API_PATH,
  adminRoutesUnder,
  type Declaration,
  type Operation,
  type Permission,
  type Route,
} from "../http/route.ts";
import { OPERATIONS, perform } from "./administration.ts";
import type { AdminOperation, AdminServices, Right } from "./operation.ts";

/** Room for a key in base64. */
const LARGEST_INPUT = 2 * LIMITS.keyBytes;

const PERMISSIONS: Record<Right, Permission> = {
  "registry-admin": "admin",
  admin: "any-admin",
  reviewer: "any-reviewer",
};

export function hasBody({ request }: AdminOperation): boolean {
  return /^(POST|PUT) /.test(request);
}

export function pathFieldsOf({ request }: AdminOperation): string[] {
  return Array.from(request.matchAll(/:(\w+)/g), ([, name = ""]) => name);
}

function describe(id: string, operation: AdminOperation): Operation {
  const { summary, input, output } = operation;
  const inPath = pathFieldsOf(operation);
  const rest = input instanceof z.ZodObject && inPath.length > 0 ? z.object(omit(input.shape, inPath)) : input;
  const answers: Operation["answers"] = output && { [output[2] ?? 200]: [output[0], output[1]] };
  if (answers && output?.[1] instanceof z.ZodOptional) answers[204] = ["Done, with nothing to report."];
  return { id, summary, ...(hasBody(operation) ? { json: rest } : { query: rest as z.ZodObject }), answers };
}

async function inputOf(context: Context, operation: AdminOperation): Promise<unknown> {
  const anything = z.record(z.string(), z.unknown());
  // An option that went unnoticed, such as a dry run's, would change what was not meant to be.
  if (hasBody(operation) && Object.keys(context.req.query()).length > 0)
    throw new RegistryError("invalid-input", "This route takes no query. Send its fields as JSON.");
  const given = hasBody(operation) ? await readJson(context, anything, LARGEST_INPUT) : readQuery(context, anything);
  return { ...given, ...context.req.param() };
}

/** The API's route for each operation. */
export function operationRoutes(services: AdminServices): Route[] {
  return Object.entries<AdminOperation>(OPERATIONS).map(([id, operation]) => {
    const { request, right, isPartitioned } = operation;
    const declaration: Partial<Declaration> = pathFieldsOf(operation).includes("namespace")
      ? { target: "namespace" }
      : { permission: PERMISSIONS[right], isPartitioned };
    return adminRoutesUnder(API_PATH, declaration)(
      request,
      describe(id, operation),
      async (context, partition, _actor, principal) =>
        perform({ ...services, principal, partition }, operation, await inputOf(context, operation)),
    );
  });
}
