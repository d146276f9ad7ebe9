import * as z from "zod";
import { nameOf } from "../address.ts";
import { EVERYTHING, type Grant, grantSchema, SCOPES, type Scope } from "./grants.ts";

// The API takes and shows grants as a list, and a single one also as `scope` and `targets`.

const MOST_TARGETS = 100;
const MOST_GRANTS = 20;

const targetSchema = z.string().transform((text, context) => {
  const parts = text.trim().replace(/\*+/g, "*").split("/");
  if (parts.length > 3 || !parts.every((part) => nameOf(part.replaceAll("*", "x")))) {
    context.addIssue("write a namespace or a package's address, in which * is any text");
  } else if (parts.length === 2 && parts[1] === "*") {
    // It reads as a whole namespace, and would match only its providers.
    context.addIssue("write a namespace alone for all of its packages");
  }
  return parts.join("/").toLowerCase();
});

export const targetsSchema = z
  .array(targetSchema)
  .min(1, "name a namespace or a package")
  .max(MOST_TARGETS, `name at most ${MOST_TARGETS}`)
  .transform((targets) => [...new Set(targets)]);

/** A request's fields, which `grantsIn` reads. */
export const GRANT_REQUEST = {
  grants: z
    .array(z.strictObject({ scope: z.enum(SCOPES), targets: targetsSchema }))
    .min(1, "give a grant")
    .max(MOST_GRANTS, `give at most ${MOST_GRANTS}`)
    .optional(),
  scope: z.enum(SCOPES).optional().describe("With `targets`, in place of `grants`."),
  targets: targetsSchema.optional(),
};

function flawOf({ scope, targets }: Grant): string | undefined {
  if (scope === "metrics" && targets.some((target) => target !== EVERYTHING)) {
    return "the scope metrics is for the whole registry, so name no namespace";
  }
  const namesPackage = scope === "admin" && targets.some((target) => target.includes("/"));
  return namesPackage ? "the scope admin is for namespaces, so name no package" : undefined;
}

export function grantsIn(
  { grants, scope, targets }: { grants?: Grant[]; scope?: Scope; targets?: string[] },
  context: z.RefinementCtx,
  defaultTargets?: string[],
): Grant[] {
  const named = targets ?? defaultTargets;
  const given = grants ?? (scope && named ? [{ scope, targets: named }] : []);
  const isOneForm = given.length > 0 && !(grants && (scope || targets));
  const flaw = isOneForm ? given.map(flawOf).find(Boolean) : "give either scope and targets, or grants";
  if (flaw) context.addIssue(flaw);
  return given;
}

/** An answer's fields, which `shownGrants` fills. */
export const GRANT_ANSWER = {
  grants: z.array(grantSchema),
  scope: z.enum(SCOPES).optional().describe("Only if there is one grant."),
  targets: z.array(z.string()).optional().describe("Only if there is one grant."),
  made_by: z.string().optional().describe("The person or token that made it through the API."),
  outlasts_maker: z.literal(true).optional().describe("Set if its maker is no longer an admin of what it reaches."),
};

export function shownGrants(grants: Grant[]): { grants: Grant[] } & Partial<Grant> {
  return { grants, ...(grants.length === 1 && grants[0]) };
}
