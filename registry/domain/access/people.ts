import type { Identity, Source } from "./trust-rules.ts";

/** The admin who made a token or a rule through the API. */
export interface Maker {
  actor: string;
  /** The name of the token that they used, unless they had signed in. */
  token?: string;
  /** Who had signed in, or had made that token. */
  person?: Identity;
}

/** A person who may not sign in. */
export interface Block {
  /** As the operator wrote it, in lower case. */
  name: string;
  /** Every name and id by which they were known. */
  aliases: string[];
  blockedAt: number;
}

function idOf({ affiliations }: Identity): string | undefined {
  return affiliations.find(({ kind }) => kind === "user")?.id;
}

/** A login or an address can pass to someone else, and an id cannot. */
export function isSamePerson(one: Identity | undefined, other: Identity | undefined): boolean {
  if (!one || !other || idOf(one) === undefined) return false;
  return one.issuer === other.issuer && idOf(one) === idOf(other);
}

/** Unicode's lower case would turn other letters, such as the Kelvin sign, into ASCII's. */
export function asciiLowerCase(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** An account's name and id, each with its source, since another source may have a namesake. */
export function accountAliases(source: Source, name: string, id: string | undefined): string[] {
  return [`${source}:${name}`, ...(id === undefined ? [] : [`${source}#${id}`])].map(asciiLowerCase);
}

/** All that an operator may call a person, in lower case. */
export function aliasesOf({ source, actor, affiliations }: Identity): string[] {
  const users = affiliations.filter(({ kind }) => kind === "user");
  return [actor, ...users.flatMap(({ name, id }) => [name, ...accountAliases(source, name, id)])].map(asciiLowerCase);
}

export function isBlocked(blocks: readonly Block[], identity: Identity): boolean {
  const own = aliasesOf(identity);
  return blocks.some(({ aliases }) => aliases.some((alias) => own.includes(alias)));
}
