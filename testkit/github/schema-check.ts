import { Ajv, type ValidateFunction } from "ajv";
import formats from "ajv-formats";
import { readPublishedSchema } from "./published-schemas.ts";

interface Reply {
  $ref?: string;
  content?: Record<string, { schema?: object }>;
}

interface OpenApi {
  paths: Record<string, Record<string, { responses: Record<string, Reply> }>>;
  components: { schemas: Record<string, object>; responses: Record<string, Reply> };
}

const BASIC_ERROR = { $ref: "#/components/schemas/basic-error" };
const nameIn = (ref: string) => ref.slice(ref.lastIndexOf("/") + 1);

/** Compiles only the parts of GitHub's OpenAPI description that replies call for. */
class Validators {
  readonly #document = readPublishedSchema<OpenApi>("@octokit/openapi/generated/api.github.com.json");
  readonly #ajv = new Ajv({ strict: false, validateSchema: false, allErrors: true, logger: false, inlineRefs: false });
  readonly #components = new Set<string>();
  readonly #compiled = new Map<object, ValidateFunction>();

  constructor() {
    formats.default(this.#ajv);
  }

  problemWith(operation: string, status: number, body: unknown): string | undefined {
    const [method = "", path = ""] = operation.split(" ");
    const listed = this.#document.paths[path]?.[method.toLowerCase()]?.responses[status];
    const reply = listed?.$ref ? this.#document.components.responses[nameIn(listed.$ref)] : listed;
    // The description leaves out many of the redirects and errors that GitHub sends.
    const schema = reply?.content?.["application/json"]?.schema ?? (status >= 300 ? BASIC_ERROR : undefined);
    if (!schema) return "the published schema has no such reply";
    const validate = this.#compiled.get(schema) ?? this.#ajv.compile(this.#toJsonSchema(schema) as object);
    this.#compiled.set(schema, validate);
    return validate(body) ? undefined : this.#ajv.errorsText(validate.errors);
  }

  /** Registers referenced components, and rewrites `nullable`, which ajv refuses without a `type`. */
  #toJsonSchema(node: unknown): unknown {
    if (Array.isArray(node)) return node.map((item) => this.#toJsonSchema(item));
    if (typeof node !== "object" || node === null) return node;
    const { $ref, nullable, ...keywords } = node as Record<string, unknown>;
    const schema =
      typeof $ref === "string"
        ? { $ref: this.#register(nameIn($ref)) }
        : Object.fromEntries(Object.entries(keywords).map(([key, value]) => [key, this.#toJsonSchema(value)]));
    return nullable === true ? { anyOf: [schema, { type: "null" }] } : schema;
  }

  #register(name: string): string {
    if (!this.#components.has(name)) {
      this.#components.add(name);
      this.#ajv.addSchema(this.#toJsonSchema(this.#document.components.schemas[name]) as object, name);
    }
    return name;
  }
}

let validators: Validators | undefined;

export class SchemaCheck {
  readonly violations: string[] = [];

  /** `operation` is spelled as in the description: "GET /repos/{owner}/{repo}". */
  check(operation: string, status: number, body: unknown): void {
    validators ??= new Validators();
    const problem = validators.problemWith(operation, status, body);
    if (problem) this.violations.push(`${operation} ${status}: ${problem}`);
  }
}
