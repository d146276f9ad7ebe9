import { groupBy } from "es-toolkit";
import type { BundledModule, BundledProvider } from "../../registry/bundle/manifest.ts";
import { type BundleChecks, storeFor } from "../../registry/bundle/verify-bundle.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { DEFAULT_REGISTRIES } from "../../registry/domain/host.ts";
import { wasFetchedWithToken } from "../../registry/mirror/token-record.ts";
import { editMirroredPackage, readMirroredJson, storedVersionsIn } from "../../registry/mirror/upstream-tree.ts";
import { output } from "../output.ts";
import { commandActor } from "../workspace.ts";

type Bundled = BundledProvider | BundledModule;

/** Sets whether each package needs a token, where the operator decides that or the bundle does not say. */
export function assumeAccess(bundled: Bundled[], opens = false): void {
  if (!opens && bundled.some(({ needs_token }) => needs_token === undefined)) {
    output.warn(
      `An earlier release made this bundle, and did not record what needed credentials. Only packages of ${DEFAULT_REGISTRIES.join(" and ")} are taken for public. If one of those is private, create and import the bundle again.`,
    );
  }
  for (const one of bundled) {
    if (opens) one.needs_token = false;
    else if (!DEFAULT_REGISTRIES.includes(one.host)) one.needs_token ??= true;
  }
}

/** Returns whether the package needs a token from now on. */
async function settle(
  { ports, stores }: BundleChecks,
  versions: [Bundled, ...Bundled[]],
  opens: boolean,
): Promise<boolean> {
  const one = versions.find(({ needs_token }) => needs_token) ?? versions[0];
  const [store, address] = [storeFor(stores, one), parseAddress(one.address)];
  const file = (await readMirroredJson(store, address)) ?? {};
  // The operator's word about this bundle does not cover versions that came another way.
  const isAll = storedVersionsIn(file).every((stored) => versions.some(({ version }) => version === stored));
  await editMirroredPackage(ports, store, address, commandActor(), (edit) => {
    if (!opens || !isAll) return;
    if (edit.json.needs_token === true) edit.record({ action: "package-made-public" });
    edit.json.needs_token = false;
  });
  return wasFetchedWithToken(store, (await readMirroredJson(store, address)) ?? {});
}

/** Applies a bundle's word, or with `opens` the operator's, to what was stored already, and says who may read what. */
export async function settleAccess(checks: BundleChecks, bundled: Bundled[], opens = false): Promise<void> {
  const packages = groupBy(bundled, ({ host, address }) => `${host}/${address}`);
  for (const [name, versions] of Object.entries(packages)) {
    if (!(await settle(checks, versions as [Bundled], opens))) continue;
    const remedy = opens
      ? `It has versions from elsewhere. To open those too, serve with --upstream-public ${name}`
      : "To let anyone read it, import with --all-public.";
    output.info(`${name} needs a token here, since it is not known to be public. ${remedy}`, {
      package: name,
      needs_token: true,
    });
  }
}
