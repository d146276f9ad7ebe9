import * as z from "zod";

/** Each kind of change, and what a page calls it. Stated in docs/using/upgrading.md. */
export const CHANGE_KINDS = {
  "input-added": "Input added",
  "input-removed": "Input removed",
  "input-type-changed": "Type changed",
  "input-default-changed": "Default changed",
  "input-required-changed": "Requiredness changed",
  "input-nullable-changed": "Handling of null changed",
  "input-validation-changed": "Validation changed",
  "input-sensitive-changed": "Sensitivity changed",
  "input-ephemeral-changed": "Ephemerality changed",
  "input-deprecated": "Input deprecated",
  "output-added": "Output added",
  "output-removed": "Output removed",
  "output-sensitive-changed": "Output's sensitivity changed",
  "output-ephemeral-changed": "Output's ephemerality changed",
  "output-deprecated": "Output deprecated",
  "engine-constraint-changed": "Engine constraint changed",
  "provider-added": "Provider added",
  "provider-removed": "Provider removed",
  "provider-constraint-changed": "Provider constraint changed",
  "provider-source-changed": "Provider's source changed",
  "provider-alias-added": "Provider alias added",
  "provider-alias-removed": "Provider alias removed",
  "submodule-added": "Submodule added",
  "submodule-removed": "Submodule removed",
  "resource-added": "Resource added",
  "resource-removed": "Resource removed",
  "resource-moved": "Resource moved",
  "resource-keys-changed": "Resource's keys changed",
  "module-call-added": "Module call added",
  "module-call-removed": "Module call removed",
  "module-call-moved": "Module call moved",
  "module-call-keys-changed": "Module call's keys changed",
  "module-call-source-changed": "Called module changed",
  "data-source-added": "Data source added",
  "data-source-removed": "Data source removed",
  "ephemeral-resource-added": "Ephemeral resource added",
  "ephemeral-resource-removed": "Ephemeral resource removed",
  "list-resource-added": "List resource added",
  "list-resource-removed": "List resource removed",
  "action-added": "Action added",
  "action-removed": "Action removed",
  "function-added": "Function added",
  "function-removed": "Function removed",
} as const;

export type ChangeKind = keyof typeof CHANGE_KINDS;

const changeSchema = z.object({
  kind: z.string().describe(`One of ${Object.keys(CHANGE_KINDS).join(", ")}. More may be added.`),
  name: z.string().describe("Of the input, output, provider or submodule, or a resource's address."),
  folder: z.string().describe("Empty for the root module and for a provider, and otherwise such as modules/x."),
  old_folder: z.string().optional().describe("For an input or output of a submodule that looks renamed: where it was."),
  breaking: z.boolean().describe("Whether a call that worked may now fail, be ignored in part, or destroy something."),
  review: z.boolean().describe("Whether it does not break, but may change the plan."),
  before: z.string().optional(),
  after: z.string().optional(),
  details: z.array(z.string()).describe("Sentences, such as one for each attribute of a type that changed."),
});

export const comparisonSchema = z.object({
  address: z.string(),
  from: z.string(),
  to: z.string(),
  step: z.enum(["major", "minor", "patch", "prerelease", "none", "downgrade"]),
  breaking: z.boolean().describe("Whether any change breaks. Trust false only if the comparison is complete."),
  hidden_breaking: z.boolean().describe("Whether it breaks although its version number promises that it does not."),
  complete: z.boolean(),
  notes: z.array(z.string()).describe("Why it is incomplete."),
  changes: z.array(changeSchema).describe("Those that break come first, and then those to review."),
});

export type Change = z.infer<typeof changeSchema>;
export type Comparison = z.infer<typeof comparisonSchema>;

/** With what is not known of each version. */
export interface Differences {
  changes: Change[];
  notes: Record<"from" | "to", string[]>;
}

/** From the worst down. */
export const EFFECTS = ["breaking", "review", "safe"] as const;
export type Effect = (typeof EFFECTS)[number];

export const effectOf = ({ breaking, review }: Change): Effect => (breaking ? "breaking" : review ? "review" : "safe");

/** A change within one folder. */
export interface Finding {
  kind: ChangeKind;
  name: string;
  effect: Effect;
  before?: string;
  after?: string;
  details?: string[];
}

export type Found = Omit<Finding, "name">;

export function changeIn(folder: string, { kind, name, effect, before, after, details = [] }: Finding): Change {
  return { kind, name, folder, breaking: effect === "breaking", review: effect === "review", before, after, details };
}

/** The entries of two versions, side by side and ordered by name. */
export function paired<T>(
  before: readonly T[],
  after: readonly T[],
  nameOf: (entry: T) => string,
): [name: string, before: T | undefined, after: T | undefined][] {
  const byName = (entries: readonly T[]): Map<string, T> => new Map(entries.map((entry) => [nameOf(entry), entry]));
  const [earlier, later] = [byName(before), byName(after)];
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .sort()
    .map((name) => [name, earlier.get(name), later.get(name)]);
}

/** The heading of the changes in one folder. */
export function folderHeading({ folder, old_folder }: Change): string {
  return old_folder ? `${folder}, compared with ${old_folder}` : folder || "Root module";
}

/** The two values, where they tell a reader more than the details do. */
export function valuesOf({ kind, before, after }: Change): Pick<Change, "before" | "after"> | undefined {
  const isTold = /^(input|output)-(added|removed|(type|nullable|sensitive|ephemeral)-changed)$/.test(kind);
  return isTold || (before === undefined && after === undefined) ? undefined : { before, after };
}
