import type { Principal } from "../domain/access/grants.ts";
import { isSamePerson } from "../domain/access/people.ts";
import type { StoredCredential } from "../ports/access-store.ts";
import type { AccessPorts } from "./access-ports.ts";
import { isListed, isNamed, personBehind, revokeAll, summaryOf, type TokenSummary, unknownToken } from "./tokens.ts";

async function ownCredentials({ store }: AccessPorts, { identity }: Principal): Promise<StoredCredential[]> {
  if (!identity) return [];
  return (await store.credentials()).filter(({ content }) => isSamePerson(personBehind(content), identity));
}

/** A person's logins and sessions, and the named tokens that they made. Anyone else has none. */
export async function ownTokens(ports: AccessPorts, principal: Principal): Promise<TokenSummary[]> {
  const own = await ownCredentials(ports, principal);
  return own.filter((credential) => isListed(credential, ports.clock.now())).map(summaryOf);
}

/** Someone else's token is refused as a missing one is. */
export async function revokeOwnToken(ports: AccessPorts, principal: Principal, name: string): Promise<void> {
  const named = (await ownCredentials(ports, principal)).filter((credential) => isNamed(credential, name));
  if (named.length === 0) throw unknownToken(name);
  await revokeAll(ports, named, principal.actor);
}
