import { readFileSync } from "node:fs";
import { createSources, SOURCE_SETTINGS } from "../crawler/sources/index.ts";
import { SourceSession } from "../crawler/sources/session.ts";
import { bytesOf } from "../registry/domain/bytes.ts";
import { parseSettings } from "../registry/domain/settings.ts";
import type { LoggedRequest } from "../testkit/gitlab/context.ts";
import { startGitLab } from "../testkit/gitlab/index.ts";

// Has the GitLab source make each of its requests to the stand-in, and compares them and their answers with GitLab's
// OpenAPI description: doc/api/openapi/openapi_v2.yaml in its repository, converted to JSON.

interface Schema {
  $ref?: string;
  type?: string;
  enum?: unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
}

interface Operation {
  parameters?: (Schema & { name: string })[];
  responses: Record<string, { schema?: Schema }>;
}

interface Description {
  paths: Record<string, { get?: Operation }>;
  definitions: Record<string, Schema>;
}

/** What GitLab's docs have otherwise than its description, which is generated from annotations in the code. */
const DOCUMENTED = [
  "/api/v4/users: is not described",
  "reply.assets.links: is array, not object",
  "reply.assets.sources: is array, not object",
  // The short answer is described, which is the one for a caller without a token.
  ...["archived", "repository_access_level", "marked_for_deletion_on"].map(
    (field) => `/api/v4/users/{user_id}/projects reply.${field}: is not described`,
  ),
];

async function requestsOfSource(): Promise<LoggedRequest[]> {
  const gitlab = await startGitLab();
  try {
    const name = { owner: "acme/tools", name: "widget" };
    const project = gitlab.createProject("acme/tools/widget", { description: "A widget." });
    gitlab.createProject("kim/dns", { ownerKind: "user" });
    gitlab.createProject("acme/old").markForDeletion();
    project.release("v1.0.0", { "upload.zip": "zip" });
    const release = project.release("v1.0.0", { "package.zip": "zip" }, { storage: "packages" });
    project.artifacts.set("1/artifact.zip", "zip");
    project.link(release, "artifact.zip", `${project.url}/-/jobs/1/artifacts/raw/artifact.zip`);
    const [, source] = createSources(parseSettings(SOURCE_SETTINGS, gitlab.env, {}), console);
    const client = source && new SourceSession(source, undefined, { readsPrivate: true }).client;
    const { releases, accounts } = client ?? {};
    if (!client?.archive || !releases?.describe || !accounts) throw new Error("The source lacks a part.");

    await client.archive(name, "HEAD", bytesOf, { anonymously: false });
    await releases.get(name, "v1.0.0");
    for (const listed of (await releases.list(name)).items) {
      for (const { url, size } of (await releases.describe(name, listed)).assets)
        await releases.download(url, size, bytesOf);
    }
    for (const login of ["acme", "kim"]) {
      const account = await accounts.account(login);
      if (account) await accounts.repositoriesOf(account);
    }
    return gitlab.requests.filter(({ kind }) => kind === "api");
  } finally {
    await gitlab.close();
  }
}

function typeOf(value: unknown): string {
  return Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value;
}

const [path] = process.argv.slice(2);
if (!path) throw new Error("Give the path of GitLab's openapi_v2.yaml, converted to JSON.");
const description: Description = JSON.parse(readFileSync(path, "utf8"));
const checked = { routes: new Set<string>(), parameters: new Set<string>(), fields: new Set<string>() };
const differences = new Set<string>();

function compare(value: unknown, given: Schema | undefined, where: string): void {
  const schema = given?.$ref ? description.definitions[given.$ref.replace(/^.*\//, "")] : given;
  checked.fields.add(where);
  if (!schema) return void differences.add(`${where}: is not described`);
  // The description does not say what may be null.
  if (value === null) return;
  if (typeOf(value) !== schema.type) differences.add(`${where}: is ${typeOf(value)}, not ${schema.type}`);
  if (Array.isArray(value)) for (const item of value) compare(item, schema.items ?? schema, where);
  else if (typeof value === "object")
    for (const [key, field] of Object.entries(value)) compare(field, schema.properties?.[key], `${where}.${key}`);
}

for (const { operation: route = "", query, status, reply } of await requestsOfSource()) {
  const operation = description.paths[route]?.get;
  checked.routes.add(route);
  if (!operation) differences.add(`${route}: is not described`);
  if (!operation) continue;
  for (const [name, value] of new URLSearchParams(query)) {
    const parameter = operation.parameters?.find((candidate) => candidate.name === name);
    checked.parameters.add(`${route} ${name}`);
    if (!parameter || parameter.enum?.includes(value) === false)
      differences.add(`${route}: ${name}=${value} is not described`);
  }
  if (status === 200 && reply) compare(reply, operation.responses[200]?.schema, `${route} reply`);
}

const { routes, parameters, fields } = checked;
console.log(`Compared ${routes.size} routes, ${parameters.size} query parameters and ${fields.size} fields.`);
for (const difference of differences) {
  const isDocumented = DOCUMENTED.some((known) => difference.endsWith(known));
  console.log(`${isDocumented ? "As in the docs" : "DIFFERENT"}: ${difference}`);
  if (!isDocumented) process.exitCode = 1;
}
