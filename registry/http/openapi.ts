import * as z from "zod";
import { API_PATH, type Credential, type Operation, type Permission, type Route, route } from "./route.ts";

const bearer = (description: string): object => ({ type: "http", scheme: "bearer", description });

const CREDENTIALS: Record<Credential, object> = {
  session: {
    type: "apiKey",
    in: "cookie",
    name: "__Host-registry_access",
    description:
      "Set by signing in with GitHub at /login. A change also needs the header X-CSRF-Token, from GET /session.",
  },
  actions: bearer("A GitHub Actions job's OIDC token, with the registry's public URL as its audience."),
  token: bearer("A token of this registry. A private registry or namespace also needs one for reading."),
  admin: bearer("The registry's TOFU_REGISTRY_ADMIN_TOKEN."),
};

const CREDENTIALS_FOR: Record<Permission, readonly Credential[]> = {
  none: [],
  read: [],
  authenticated: ["token"],
  author: ["session", "actions"],
  publish: ["token", "actions"],
  admin: ["admin", "token"],
  "any-admin": ["admin", "token"],
  "any-reviewer": ["admin", "token"],
  metrics: [],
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

function parametersOf(path: string, { query }: Operation): object[] {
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

function describe({ path, permission }: Route, operation: Operation, tag: string): object {
  const {
    id,
    summary,
    credentials = CREDENTIALS_FOR[permission],
    json,
    file,
    answers = { 204: ["Done."] },
  } = operation;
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
    parameters: parametersOf(path, operation),
    requestBody: json || file ? { required: !json?.safeParse({}).success, content } : undefined,
    responses: { ...Object.fromEntries(responses), default: { $ref: "#/components/responses/failure" } },
  };
}

/** `features` holds the routes by the tag that groups them. */
function openApiDocument(features: Record<string, readonly Route[]>, baseUrl: string): object {
  const paths: Record<string, object> = {};
  for (const [tag, routes] of Object.entries(features)) {
    for (const one of routes) {
      const path = one.path.slice(API_PATH.length).replace(/:(\w+)/g, "{$1}");
      if (one.api) paths[path] = { ...paths[path], [one.method.toLowerCase()]: describe(one, one.api, tag) };
    }
  }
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

/** Serves the description of these routes, and of itself. */
export function openApiRoute(features: Record<string, readonly Route[]>, baseUrl: string): Route {
  let document: object | undefined;
  const api: Operation = {
    id: "getOpenApi",
    summary: "This document",
    answers: { 200: ["OpenAPI 3.1.", z.object({ openapi: z.string() })] },
  };
  const self = route(`GET ${API_PATH}/openapi.json`, { target: "registry", permission: "read", api }, (context) => {
    document ??= openApiDocument({ ...features, description: [self] }, baseUrl);
    return context.json(document, 200, { "cache-control": "no-cache" });
  });
  return self;
}
