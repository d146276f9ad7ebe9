import { type Command, Option } from "commander";
import type { LocalOptions } from "../node/workspace.ts";
import type { Administration } from "../registry/auth/administration.ts";
import { quoted, RegistryError } from "../registry/domain/errors.ts";
import { baseUrl, localCommand } from "./options.ts";

export interface AdminFlags extends LocalOptions {
  registry?: string;
}

export interface TargetFlags {
  namespace?: string[];
  package?: string[];
}

/** A command that works on this machine's state, or on a registry elsewhere. */
export function adminCommand(parent: Command, usage: string, description: string): Command {
  return localCommand(parent, usage, description).option(
    "--registry <url>",
    "do it there instead, with an admin token in TOFU_REGISTRY_TOKEN",
    baseUrl,
  );
}

export function listOption(flags: string, description: string): Option {
  return new Option(flags, `${description}; may be repeated`).argParser((text, earlier: string[] = []) => [
    ...earlier,
    ...text.split(","),
  ]);
}

/** Undefined if neither flag is given. A namespace given as a package would grant more than was meant. */
export function targetsOf({ namespace = [], package: packages = [] }: TargetFlags): string[] | undefined {
  const wide = packages.find((text) => !text.includes("/"));
  if (wide !== undefined) {
    throw new RegistryError(
      "invalid-input",
      `${quoted(wide)} is no package. Write NAMESPACE/NAME or NAMESPACE/NAME/SYSTEM, or use --namespace for all of one.`,
    );
  }
  return namespace.length + packages.length > 0 ? [...namespace, ...packages] : undefined;
}

export async function administer<T>(flags: AdminFlags, work: (admin: Administration) => Promise<T>): Promise<T> {
  return (await import("../node/administration.ts")).administer(flags, work);
}
