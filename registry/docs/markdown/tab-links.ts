import type { ModuleFacts } from "../model.ts";

/** The tabs of a module's folder that show what terraform-docs writes into a README. */
export const TABS = ["inputs", "outputs", "dependencies", "resources"] as const;

export type Tab = (typeof TABS)[number];

export const isTab = (name: string | null): name is Tab => TABS.includes(name as Tab);

/** Kept, since each link of a README may ask. */
const urls = new WeakMap<ModuleFacts, Map<string, string>>();

/** What follows a folder's URL for each anchor that terraform-docs gives an input or an output, in lower case. */
export function declarationAnchors(facts: ModuleFacts): Map<string, string> {
  const anchors =
    urls.get(facts) ??
    new Map(
      (["input", "output"] as const).flatMap((kind) =>
        facts[`${kind}s`].map(({ name }): [string, string] => [
          `${kind}_${name.toLowerCase()}`,
          `?tab=${kind}s#${kind}-${encodeURIComponent(name.toWellFormed())}`,
        ]),
      ),
    );
  urls.set(facts, anchors);
  return anchors;
}

/** Where the folder at `url` shows what a README calls `#input_x` or `#inputs`, if it has that. */
export function declarationUrl(url: string, facts: ModuleFacts, id: string): string | undefined {
  const isList = (id === "inputs" || id === "outputs") && facts[id].length > 0;
  const rest = isList ? `?tab=${id}` : declarationAnchors(facts).get(id);
  return rest && url + rest;
}
