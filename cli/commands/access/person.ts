import type { Command } from "commander";
import { output } from "../../../node/output.ts";
import { quoted } from "../../../registry/domain/errors.ts";
import { type AdminFlags, administer } from "../../administer.ts";
import { adminCommand, changeCommand } from "../../options.ts";
import { warnOfOutlasting } from "./makers.ts";

async function block(name: string, flags: AdminFlags): Promise<void> {
  const result = await administer(flags, (admin) => admin.blockPerson({ name, reason: flags.reason }));
  const { people, revoked, removed_rules } = result;
  output.report({ people, revoked, removed_rules }, () => [
    `${people.join(", ") || name} can no longer sign in.`,
    ...revoked.map((token) => `${token} is revoked.`),
    ...removed_rules.map((id) => `Rule ${id} is removed.`),
  ]);
  if (revoked.length + removed_rules.length === 0) {
    output.warn(`No sign-in, token or rule belongs to ${quoted(name)}. Check the name against \`token list\`.`);
  }
  warnOfOutlasting(result);
}

async function unblock(name: string, flags: AdminFlags): Promise<void> {
  await administer(flags, (admin) => admin.unblockPerson({ name, reason: flags.reason }));
  output.info(`${name} may sign in again. What was revoked stays so.`, { name });
}

async function listBlocked(flags: AdminFlags): Promise<void> {
  output.list(
    await administer(flags, (admin) => admin.listBlocks()),
    ({ name, blocked }) => `${name.padEnd(32)} blocked ${blocked.slice(0, 10)}`,
    "Nobody is blocked.",
  );
}

export function personCommand(program: Command): void {
  const person = program.command("person").description("end all of one person's access");
  changeCommand(
    person,
    "block",
    "end their sign-ins, the tokens they made and the rules that name them, and keep them out",
  )
    .argument("<name>", "a GitHub login, an email address, an OIDC subject, or a holder from `token list`")
    .action(block);
  adminCommand(person, "list", "show who is blocked").action(listBlocked);
  changeCommand(person, "unblock <name>", "let them sign in again").action(unblock);
}
