import { sumBy } from "es-toolkit";
import type { View } from "../auth/partitions.ts";
import type { Name } from "../domain/address.ts";
import { ownerOf } from "../domain/aliases.ts";
import { keyFolder } from "../domain/tree-paths.ts";
import { visiblePackages } from "../search/visible-packages.ts";
import { totalsOf } from "../status/registry-totals.ts";

type Totals = Record<"providers" | "modules" | "versions" | "keys", number>;

async function totalsIn(view: View): Promise<Totals> {
  const index = await view.partition.index();
  if (!view.within) {
    const { providers, modules, providerVersions, moduleVersions, keyFiles } = await totalsOf(index);
    return { providers, modules, versions: providerVersions + moduleVersions, keys: keyFiles };
  }
  const packages = await visiblePackages(view);
  const providers = packages.filter(({ kind }) => kind === "provider").map(({ address }) => address);
  const modules = packages.length - providers.length;
  const { aliases } = await view.partition.catalog().index.settings();
  // Each provider, and its namespace, under the name that keys are stored by.
  const scopes = new Set(
    providers.flatMap((address) => {
      const [namespace, name] = address.split("/") as [Name, Name];
      const owner = ownerOf(namespace, aliases);
      return [keyFolder(owner), keyFolder(owner, name)];
    }),
  );
  const keyFiles = await index.filesUnder([...scopes]);
  const keys = keyFiles.filter(({ path }) => scopes.has(path.replace(/[^/]*$/, ""))).length;
  return { providers: providers.length, modules, versions: sumBy(packages, ({ versions }) => versions), keys };
}

/** Of all that the caller may see. Where that is only some packages, only the keys that apply to those count. */
export async function totalsOfViews(views: readonly View[]): Promise<Totals> {
  const all = await Promise.all(views.map(totalsIn));
  const sum = (name: keyof Totals): number => sumBy(all, (totals) => totals[name]);
  return { providers: sum("providers"), modules: sum("modules"), versions: sum("versions"), keys: sum("keys") };
}
