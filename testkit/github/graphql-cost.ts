import {
  type DocumentNode,
  type FieldNode,
  Kind,
  type OperationDefinitionNode,
  type SelectionSetNode,
  valueFromASTUntyped,
} from "graphql";

const MAX_PAGE = 100;
const MAX_NODES = 500_000;

/** An error that GitHub reports with a top-level `type`. */
export class TypedError extends Error {
  readonly type: string;

  constructor(type: string, message: string) {
    super(message);
    this.type = type;
  }
}

/** A query's price in points, assuming that every page is full. Throws if it asks for too much. */
export function costOf(document: DocumentNode, operation: OperationDefinitionNode, variables: Record<string, unknown>) {
  const fragments = new Map(
    document.definitions.flatMap((node) => (node.kind === Kind.FRAGMENT_DEFINITION ? [[node.name.value, node]] : [])),
  );
  let requests = 0;
  let nodes = 0;

  const visit = (selectionSet: SelectionSetNode | undefined, parents: number): void => {
    for (const selection of selectionSet?.selections ?? []) {
      if (selection.kind === Kind.FRAGMENT_SPREAD) {
        visit(fragments.get(selection.name.value)?.selectionSet, parents);
        continue;
      }
      const size = selection.kind === Kind.FIELD ? pageSizeOf(selection, variables) : undefined;
      if (size !== undefined) {
        requests += parents;
        nodes += parents * size;
      }
      visit(selection.selectionSet, parents * (size ?? 1));
    }
  };
  visit(operation.selectionSet, 1);

  if (nodes > MAX_NODES) {
    const message = `This query requests up to ${nodes} possible nodes which exceeds the maximum limit of 500,000.`;
    throw new TypedError("MAX_NODE_LIMIT_EXCEEDED", message);
  }
  return { cost: Math.max(1, Math.round(requests / 100)), nodeCount: nodes };
}

function pageSizeOf(field: FieldNode, variables: Record<string, unknown>): number | undefined {
  for (const { name, value } of field.arguments ?? []) {
    if (name.value !== "first" && name.value !== "last") continue;
    const size = valueFromASTUntyped(value, variables);
    if (typeof size !== "number") continue;
    if (size < 0) throw new TypedError("INVALID_PAGINATION", `\`${name.value}\` cannot be less than zero.`);
    if (size <= MAX_PAGE) return size;
    throw new TypedError(
      "EXCESSIVE_PAGINATION",
      `Requesting ${size} records on the \`${field.name.value}\` connection exceeds the \`${name.value}\` limit of 100 records.`,
    );
  }
  return undefined;
}
