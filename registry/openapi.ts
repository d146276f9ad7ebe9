import * as z from "zod";
import { ADMIN_OPERATIONS } from "./admin/operations.ts";
import { ACCESS_OPERATIONS } from "./auth/operations.ts";
import type { Credential, Operation } from "./http/operation.ts";
import { PUBLISH_OPERATIONS } from "./publish/operations.ts";
import { SEARCH_OPERATIONS } from "./search/operations.ts";
import { STATUS_OPERATIONS } from "./status/operations.ts";
import { AUTHOR_OPERATIONS } from "./submissions/operations.ts";

/** Every feature's operations, by the tag that groups them. A test holds this to the routes that are mounted. */
const FEATURES: Record<string, readonly Operation[]> = {
  access: ACCESS_OPERATIONS,
  admin: ADMIN_OPERATIONS,
  authors: AUTHOR_OPERATIONS,
  publishing: PUBLISH_OPERATIONS,
  search: SEARCH_OPERATIONS,
  status: STATUS_OPERATIONS,
};

const bearer = (description: string): object => ({ type: "http", scheme: "bearer", description });

const CREDENTIALS: Record<Credential, object> = {
  session: {
    type: "apiKey",
    in: "cookie",
    name: "__Host-tofu-registry-session",
    description: "Set by signing in at /auth/sign-in. A change also needs the header X-CSRF-Token, from GET /session.",
  },
  actions: bearer("A GitHub Actions job's OIDC token, with the registry's public URL as its audience."),
  token: bearer("A token of this registry. A private registry or namespace also needs one for reading."),
  admin: bearer("The registry's TOFU_REGISTRY_ADMIN_TOKEN."),
};

const failure = z.object({ errors: z.array(z.string()).describe("The cause and the remedy."), code: z.string() });

type Direction = "input" | "output";

function jsonSchema(schema: z.ZodType, io: Direction): z.core.JSONSchema.BaseSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, {
    io,
    // An answer may gain fields.
    override: ({ jsonSchema: node }) => {
      if (io === "output" && node.additionalProperties === false) delete node.additionalProperties;
    },
  });
  return rest;
}

function contentOf(body: z.ZodType | string | undefined, io: Direction): object | undefined {
  if (body === undefined) return undefined;
  return typeof body === "string" ? { [body]: {} } : { "application/json": { schema: jsonSchema(body, io) } };
}

function parametersOf({ path, query }: Operation): object[] {
  const { properties = {}, required = [] } = query ? jsonSchema(query, "input") : {};
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
  ];
}

function describe(operation: Operation, tag: string): object {
  const { id, summary, credentials = [], json, file, answers } = operation;
  const content = { ...contentOf(json, "input"), ...contentOf(file, "input") };
  const responses = Object.entries(answers).map(([status, [description, body]]) => [
    status,
    { description, content: contentOf(body, "output") },
  ]);
  return {
    operationId: id,
    tags: [tag],
    summary,
    security: credentials.map((credential) => ({ [credential]: [] })),
    parameters: parametersOf(operation),
    requestBody: json || file ? { required: !json?.safeParse({}).success, content } : undefined,
    responses: { ...Object.fromEntries(responses), default: { $ref: "#/components/responses/failure" } },
  };
}

let paths: Record<string, object> | undefined;

function describePaths(): Record<string, object> {
  const described: Record<string, object> = {};
  for (const [tag, operations] of Object.entries(FEATURES)) {
    for (const operation of operations) {
      const path = operation.path.replace(/:(\w+)/g, "{$1}");
      described[path] = { ...described[path], [operation.method]: describe(operation, tag) };
    }
  }
  return described;
}

export function openApiDocument(baseUrl: string): object {
  paths ??= describePaths();
  return {
    openapi: "3.1.0",
    info: { title: "tofu-registry", version: "1" },
    servers: [{ url: `${baseUrl}/api/v1` }],
    paths,
    components: {
      securitySchemes: CREDENTIALS,
      responses: { failure: { description: "A failure.", content: contentOf(failure, "output") } },
    },
  };
}
