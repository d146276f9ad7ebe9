import type { Context } from "hono";
import { EVERYTHING, type Target } from "../domain/access/grants.ts";
import { type Address, moduleAddress, nameOf, providerAddress } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { canonicalVersion } from "../domain/version.ts";
import type { Declaration } from "./route.ts";
/** What a request is about, or undefined if its path names nothing that can exist. */
export function targetOf({ req }: Context, kind: Declaration["target"]): Target | undefined {
  if (kind === "registry") return EVERYTHING;
  const { namespace, name, system } = req.param();
  if (kind === "namespace") return nameOf(namespace);
  return kind === "provider" ? providerAddress(namespace, name) : moduleAddress(namespace, name, system);
}

export function addressParam<Kind extends Address["kind"]>(context: Context, kind: Kind): Address & { kind: Kind } {
  const address = targetOf(context, kind);
  if (address) return address as Address & { kind: Kind };
  throw new RegistryError(
    "not-found",
    'No package has that address: its parts hold only letters, digits, "-" and "_".',
  );
}

/** One that the route's path is known to have. */
export function param({ req }: Context, name: string): string {
  return req.param(name) ?? "";
}

export function versionParam(text: string | undefined): string {
  const version = canonicalVersion(text ?? "");
  if (version) return version;
  throw new RegistryError("not-found", "That is no version. The version list shows what there is.");
}
