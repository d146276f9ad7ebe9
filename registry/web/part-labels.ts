/** What search calls a part of a package, by the first folder of its page. */
export const PART_LABELS: Record<string, string> = {
  resources: "resource",
  "data-sources": "data source",
  "ephemeral-resources": "ephemeral resource",
  "list-resources": "list resource",
  actions: "action",
  functions: "function",
  modules: "submodule",
};
