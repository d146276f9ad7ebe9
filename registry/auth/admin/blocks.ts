import * as z from "zod";
import type { Principal } from "../../domain/access/grants.ts";
import { accountAliases, aliasesOf, asciiLowerCase, isBlocked } from "../../domain/access/people.ts";
import type { Identity, TrustRule } from "../../domain/access/trust-rules.ts";
import { quoted, RegistryError } from "../../domain/errors.ts";
import { isoTime } from "../../domain/time.ts";
import { type AccessPorts, accessEvent } from "../access-ports.ts";
import { personBehind, revokeAll, TOKEN_PREFIX } from "../tokens.ts";
import { removeRule } from "./rules.ts";

export const personNameSchema = z
  .string()
  .trim()
  .transform((name) => asciiLowerCase(name).replace(/^@/, ""))
  .refine(
    (name) => /^\P{Cc}{1,255}$/u.test(name) && !name.startsWith(TOKEN_PREFIX),
    "write a login, an address or an id",
  );

export const blockSummarySchema = z.object({ name: z.string(), aliases: z.array(z.string()), blocked: z.string() });
export type BlockSummary = z.infer<typeof blockSummarySchema>;

export const blockResultSchema = z.object({
  people: z.array(z.string()).describe("Those whom the registry knew by that name."),
  revoked: z.array(z.string()).describe("Their sign-ins, and the tokens that they made."),
  removed_rules: z.array(z.number()).describe("The rules that named them."),
});
export type BlockResult = z.infer<typeof blockResultSchema>;

function aliasesIn({ source, kind, name, subject_id }: TrustRule): string[] {
  return kind === "user" ? [asciiLowerCase(name), ...accountAliases(source, name, subject_id)] : [];
}

/** The name, and the others of each account that has it. An id leads on to the names that an account had before. */
function aliasesReachedFrom(name: string, accounts: readonly string[][]): string[] {
  const idsIn = (aliases: string[]): string[] => aliases.filter((alias) => /^\w+#/.test(alias));
  const keys = [name, ...idsIn(accounts.filter((aliases) => aliases.includes(name)).flat())];
  const reached = accounts.filter((aliases) => aliases.some((alias) => keys.includes(alias))).flat();
  // A name without its source could be someone else's at the other source.
  return [...new Set([name, ...reached.filter((alias) => /^(github|oidc)[:#]/.test(alias))])];
}

/** The block is stored first, so that nothing that is revoked can be made again meanwhile. */
export async function blockPerson(ports: AccessPorts, name: string, admin: Principal): Promise<BlockResult> {
  const { store, clock } = ports;
  const [credentials, rules, blocks] = await Promise.all([store.credentials(), store.rules(), store.blocks()]);
  const known = [
    ...credentials.map(({ content }) => personBehind(content)),
    ...rules.map(({ maker }) => maker?.person),
  ].filter((person) => person !== undefined);
  const accounts = [...known.map(aliasesOf), ...rules.map(aliasesIn), ...blocks.map(({ aliases }) => aliases)];
  const block = { name, aliases: aliasesReachedFrom(name, accounts), blockedAt: clock.now() };
  await store.addBlock(block, accessEvent(ports, admin.actor, "person-blocked", name));

  const isTheirs = (person: Identity | undefined): boolean => person !== undefined && isBlocked([block], person);
  const revoked = (await store.credentials()).filter(({ content }) => isTheirs(personBehind(content)));
  await revokeAll(ports, revoked, admin.actor);
  const naming = (await store.rules()).filter((rule) => aliasesIn(rule).some((it) => block.aliases.includes(it)));
  for (const { id } of naming) await removeRule(ports, id, admin);
  return {
    people: [...new Set(known.filter(isTheirs).map(({ actor }) => actor))],
    revoked: revoked.map((credential) => credential.name),
    removed_rules: naming.map(({ id }) => id),
  };
}

export async function unblockPerson(ports: AccessPorts, name: string, actor: string): Promise<void> {
  const blocks = await ports.store.blocks();
  const accounts = blocks.map(({ aliases }) => [...aliases, ...aliases.map((it) => it.replace(/^(github|oidc):/, ""))]);
  const reached = aliasesReachedFrom(name, accounts);
  const lifted = blocks.filter((_, at) => accounts[at]?.some((alias) => reached.includes(alias)));
  if (lifted.length === 0) {
    throw new RegistryError("not-found", `Nobody named ${quoted(name)} is blocked. \`person list\` shows who is.`);
  }
  for (const block of lifted) {
    await ports.store.removeBlock(block.name, accessEvent(ports, actor, "person-unblocked", block.name));
  }
}

export async function listBlocks({ store }: AccessPorts): Promise<BlockSummary[]> {
  return (await store.blocks()).map(({ name, aliases, blockedAt }) => ({ name, aliases, blocked: isoTime(blockedAt) }));
}
