import {
  buildClientSchema,
  type DocumentNode,
  execute,
  GraphQLError,
  type GraphQLFieldResolver,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  type IntrospectionQuery,
  parse,
  TypeInfo,
  validate,
  visit,
  visitWithTypeInfo,
} from "graphql";
import { timestamp } from "../git/time.ts";
import { json } from "../replies.ts";
import { type App, apiError, type Exchange, type Site } from "./context.ts";
import { costOf, TypedError } from "./graphql-cost.ts";
import { repositoryNode } from "./graphql-nodes.ts";
import { graphqlLimitExceeded } from "./limits.ts";
import { readPublishedSchema } from "./published-schemas.ts";

export const GRAPHQL_PATH = "/api/graphql";

interface Query {
  query: string;
  variables?: Record<string, unknown> | null;
  operationName?: string;
}

let publishedSchema: GraphQLSchema | undefined;

function githubSchema(): GraphQLSchema {
  if (!publishedSchema) {
    const introspection = readPublishedSchema<IntrospectionQuery>("@octokit/graphql-schema/schema.json");
    publishedSchema = buildClientSchema(introspection, { assumeValid: true });
  }
  return publishedSchema;
}

export function addGraphqlRoute(app: App, site: Site): void {
  app.post(GRAPHQL_PATH, async (c) => {
    if (c.env.caller === "anonymous") return apiError(401, "This endpoint requires you to be authenticated.");
    if (c.env.caller === "bad-credentials") return apiError(401, "Bad credentials");
    const request = await c.req.json<Query | null>().catch(() => undefined);
    if (!request) return apiError(400, "Problems parsing JSON");
    if (typeof request.query !== "string") return refuse([new GraphQLError("A query attribute must be specified.")]);
    try {
      return await run(site, c.env, request, /\bghp_/.test(c.req.header("authorization") ?? ""));
    } catch (error) {
      if (error instanceof GraphQLError || error instanceof TypedError) return refuse([error]);
      throw error;
    }
  });
}

/** A classic token is taken to have no scopes. */
async function run(site: Site, exchange: Exchange, request: Query, isClassic: boolean): Promise<Response> {
  const schema = githubSchema();
  const document: DocumentNode = parse(request.query);
  const problems = validate(schema, document);
  if (problems.length > 0) return refuse(problems);
  const unscoped = isClassic ? fieldsThatNeedAScope(schema, document) : [];
  if (unscoped.length > 0) return json({ data: null, errors: unscoped.map(errorJson) });
  const operation = getOperationAST(document, request.operationName);
  if (!operation) throw new GraphQLError("An operation name is required");
  const variables = getVariableValues(schema, operation.variableDefinitions ?? [], request.variables ?? {});
  if (variables.errors) return refuse(variables.errors);

  const price = costOf(document, operation, variables.coerced);
  const quota = site.limits.quotaFor(exchange);
  if (!quota.spend(price.cost)) return graphqlLimitExceeded(quota);
  exchange.logged.points = price.cost;

  let seconds = 0;
  const rootValue = {
    rateLimit: () => ({ ...price, ...quota.status(), resetAt: timestamp(quota.status().reset) }),
    repository: (args: { owner: string; name: string; followRenames?: boolean }) => {
      const name = `${args.owner}/${args.name}`;
      if (exchange.failingRepos.includes(name.toLowerCase())) {
        throw new TypedError("SERVICE_UNAVAILABLE", "Something went wrong while executing your query.");
      }
      const found = site.model.findRepo(name);
      if (!found || found.repo.blocked || (found.moved && args.followRenames === false)) {
        throw new TypedError("NOT_FOUND", `Could not resolve to a Repository with the name '${name}'.`);
      }
      seconds += found.repo.querySeconds;
      return repositoryNode(site, found.repo);
    },
  };
  const { variables: variableValues, operationName } = request;
  const { data, errors } = await execute({ schema, document, rootValue, variableValues, operationName, fieldResolver });
  return (await site.limits.runQuery(exchange, seconds)) ?? json({ data, errors: errors?.map(errorJson) });
}

/** GitHub goes by the type that a field is asked of, whatever the query would find. */
function fieldsThatNeedAScope(schema: GraphQLSchema, document: DocumentNode): Error[] {
  const [types, errors] = [new TypeInfo(schema), [] as Error[]];
  function Field({ name }: { name: { value: string } }) {
    if (types.getParentType()?.name !== "Organization") return;
    const message = `The '${name.value}' field requires one of the following scopes: ['read:org'], but your token has only been granted the: [''] scopes.`;
    errors.push(new TypedError("INSUFFICIENT_SCOPES", message));
  }
  visit(document, visitWithTypeInfo(types, { Field }));
  return errors;
}

/** Fails on a field that the stand-in lacks, where the default resolver would answer a plausible null. */
const fieldResolver: GraphQLFieldResolver<Record<string, unknown>, unknown> = (source, args, _context, info) => {
  const value = source[info.fieldName];
  if (value === undefined) throw new Error(`The stand-in does not implement ${info.parentType}.${info.fieldName}`);
  return typeof value === "function" ? value(args) : value;
};

const refuse = (errors: readonly Error[]) => json({ errors: errors.map(errorJson) });

function errorJson(error: Error) {
  const { originalError = error, path, locations } = error as Partial<GraphQLError>;
  const type = originalError instanceof TypedError ? originalError.type : undefined;
  return { type, path, locations, message: error.message };
}
