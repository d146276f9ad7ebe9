import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { openWorkspace } from "../../node/workspace.ts";
import { parseName } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { type AdminFlags, adminCommand, administer } from "../administer.ts";

async function change(isPrivate: boolean, text: string, flags: AdminFlags & { move?: boolean }): Promise<void> {
  const namespace = parseName(text, "namespace");
  let moved = 0;
  if (flags.move && flags.registry) {
    throw new RegistryError("invalid-input", "--move works on the server's machine only. Leave out --registry.");
  }
  if (flags.move) {
    const { moveNamespace } = await import("../../node/move-namespace.ts");
    using workspace = await openWorkspace(flags);
    moved = await moveNamespace(workspace, namespace, isPrivate);
  } else {
    await administer(flags, (admin) => (isPrivate ? admin.makePrivate(namespace) : admin.makePublic(namespace)));
  }
  const files = flags.move ? ` ${moved} files were moved.` : "";
  output.info(`${namespace} is ${isPrivate ? "private" : "public"}.${files}`, { namespace, private: isPrivate, moved });
}

async function list(flags: AdminFlags): Promise<void> {
  const namespaces = await administer(flags, (admin) => admin.privateNamespaces());
  const items = namespaces.map((namespace) => ({ namespace }));
  output.list(items, ({ namespace }) => namespace, "No namespace is private. `private add` makes one so.");
}

export function privateCommand(program: Command): void {
  const command = program.command("private").description("choose the namespaces that only callers with permission see");
  adminCommand(command, "add <namespace>", "make a namespace private")
    .option("--move", "also take its packages and keys out of the public tree")
    .action((namespace, flags) => change(true, namespace, flags));
  adminCommand(command, "list", "show the private namespaces").action(list);
  adminCommand(command, "remove <namespace>", "make an empty namespace public again")
    .option("--move", "also make its packages and keys public")
    .action((namespace, flags) => change(false, namespace, flags));
}
