import type { Identity } from "./trust-rules.ts";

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

export function idOf({ affiliations }: Identity): string | undefined {
  return affiliations.find(({ kind }) => kind === "user")?.id;
}

/** A login or an address can pass to someone else, and an id cannot. */
export function isSamePerson(one: Identity | undefined, other: Identity | undefined): boolean {
  if (!one || !other || idOf(one) === undefined) return false;
  return one.issuer === other.issuer && idOf(one) === idOf(other);
}
