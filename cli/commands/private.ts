import type { Command } from "commander";
import { output } from "../../node/output.ts";
import type { Administration, InputOf } from "../../registry/admin/administration.ts";
import { parseName } from "../../registry/domain/address.ts";
import { type AdminFlags, administer } from "../administer.ts";
import { adminCommand, changeCommand } from "../options.ts";

async function move(admin: Administration, request: InputOf<"moveNamespace">): Promise<number> {
  let answer = await admin.moveNamespace(request);
  if ("move_id" in answer) output.info("The move takes a while. It goes on in the server, also if this is stopped.");
  while ("move_id" in answer) answer = await admin.moveNamespace({ ...request, ...answer });
  return answer.moved;
}

async function setPrivate(isPrivate: boolean, text: string, flags: AdminFlags & { move?: boolean }): Promise<void> {
  const namespace = parseName(text, "namespace");
  const request = { namespace, reason: flags.reason };
  const moved = await administer(flags, async (admin) => {
    if (flags.move) return move(admin, { ...request, private: isPrivate });
    await admin[isPrivate ? "makePrivate" : "makePublic"](request);
    return 0;
  });
  const files = flags.move ? ` ${moved} files were moved.` : "";
  output.info(`${namespace} is ${isPrivate ? "private, and no upstream is asked for it" : "public"}.${files}`, {
    namespace,
    private: isPrivate,
    moved,
  });
}

async function listPrivate(flags: AdminFlags): Promise<void> {
  const [namespaces, { closed: isClosed }] = await administer(
    flags,
    async (admin) => [await admin.listPrivateNamespaces(), await admin.isClosed()] as const,
  );
  const items = namespaces.map((namespace) => ({ namespace }));
  output.list(items, ({ namespace }) => namespace, "No namespace is private. `private add` makes one so.");
  if (isClosed && output.isTerminal)
    output.info("The registry is closed, so every other namespace needs permission too.");
}

async function setClosed(isClosed: boolean, flags: AdminFlags): Promise<void> {
  await administer(flags, (admin) => admin[isClosed ? "closeRegistry" : "openRegistry"]({ reason: flags.reason }));
  const effect = isClosed
    ? "closed: every package needs permission"
    : "open: anyone may read the packages that are not private";
  output.info(`The registry is ${effect}.`, { closed: isClosed });
}

export function privateCommand(program: Command): void {
  const namespaces = program
    .command("private")
    .description("choose the namespaces that only callers with permission see");
  changeCommand(namespaces, "add <namespace>", "make a namespace private")
    .option("--move", "also take its packages and keys out of the public tree")
    .action((namespace, flags) => setPrivate(true, namespace, flags));
  adminCommand(namespaces, "list", "show the private namespaces").action(listPrivate);
  changeCommand(namespaces, "remove <namespace>", "make an empty namespace public again")
    .option("--move", "also make its packages and keys public")
    .action((namespace, flags) => setPrivate(false, namespace, flags));
  changeCommand(namespaces, "close", "require permission for every package").action((flags) => setClosed(true, flags));
  changeCommand(namespaces, "open", "let anyone read the packages that are not private").action((flags) =>
    setClosed(false, flags),
  );
}
