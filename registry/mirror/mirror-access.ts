import { permits } from "../auth/permissions.ts";
import { isReviewing } from "../catalog/review.ts";
import { EVERYTHING } from "../domain/access/grants.ts";
import { type Address, formatAddress } from "../domain/address.ts";
import type { Call } from "../http/route.ts";
import { waitingIn } from "./holding.ts";
import { isDeclaredPublic, type Rule, type Rules, whyDenied } from "./rules.ts";
import { wasFetchedWithToken } from "./token-record.ts";
import { PRIVATE_NAMESPACE, type Upstream } from "./upstream.ts";
import { readMirroredJson, storedVersionsIn } from "./upstream-tree.ts";

/** One upstream's package, as one caller may have it. */
export interface MirrorAccess {
  /** Without a client if this caller must not have the upstream asked. */
  upstream: Upstream;
  /** Whether the answer is only for callers with permission. */
  isRestricted: boolean;
  /** Whether what is stored needs permission. */
  isStoredRestricted: boolean;
  /** Whether it does, and the caller lacks that. Every answer must then be that for a missing package. */
  isHidden: boolean;
  /** Whether only a token that this caller may not use would tell if the upstream has the package. */
  isUnknown: boolean;
  /** Whether it has answered under this registry's own name. */
  isPinned: boolean;
  isPrivateNamespace: boolean;
  storedVersions: string[];
  /** Whether a version waits for approval, or a new one would. */
  isUnderReview: boolean;
}

export interface Asking {
  /** Whether the caller has permission to read the address. */
  mayRead: boolean;
  isPrivateNamespace: boolean;
}

export async function accessTo(
  upstream: Upstream,
  address: Address,
  { mayRead, isPrivateNamespace }: Asking,
): Promise<MirrorAccess> {
  const { store, policy, host } = upstream;
  const isPublic = isDeclaredPublic(policy, host, address);
  const usesToken = store.needsToken === true && !isPublic;
  // The error for an invalid file would show that there is one.
  const file = await readMirroredJson(store, address).catch((error: unknown) => {
    if (mayRead || !(isPrivateNamespace || usesToken)) throw error;
  });
  const neededToken = !isPublic && !!file && (await wasFetchedWithToken(store, file));
  const isStoredRestricted = isPrivateNamespace || neededToken;
  const isUnknown = usesToken && !mayRead;

  let whyNotAsked: string | undefined;
  if (isUnknown) whyNotAsked = `Fetching from ${host} needs a token for this registry.`;
  else if (mayRead && isPrivateNamespace) whyNotAsked = PRIVATE_NAMESPACE;
  // Without its token, an upstream may answer with someone else's package of that name.
  else if (mayRead && neededToken && !usesToken)
    whyNotAsked = `It was fetched with a token, and this registry has none for ${host}.`;
  return {
    upstream: whyNotAsked ? upstream.storedOnly(whyNotAsked) : upstream,
    isRestricted: mayRead && (isStoredRestricted || usesToken),
    isStoredRestricted,
    isHidden: isStoredRestricted && !mayRead,
    isUnknown,
    isPinned: file?.stands_in === true,
    isPrivateNamespace,
    isUnderReview: upstream.needsApproval || waitingIn(file || {}) > 0,
    storedVersions: storedVersionsIn(file || {}, { passedOn: upstream.isConfigured }),
  };
}

/** Whether a version is on record that the caller may know of. */
export const isStored = ({ isHidden, storedVersions }: MirrorAccess): boolean => !isHidden && storedVersions.length > 0;

/** Whether the caller can have the package from there. Throws if the upstream has to be asked and cannot be. */
export async function isOffered(access: MirrorAccess, address: Address): Promise<boolean> {
  const { upstream, isHidden } = access;
  if (isStored(access)) return true;
  return (await (isHidden ? upstream.askAsIfMissing(address) : upstream.listing(address))) !== undefined;
}

/**
 * Why the rules keep a whole package out, as this caller may be told. Whoever may not read it gets what they would for
 * any missing name, so a rule that spells out what is private does not count for them.
 */
export function toldDenial(
  access: MirrorAccess,
  address: Address,
  rules: Rules = access.upstream.policy,
): string | undefined {
  const { upstream, isHidden, isPrivateNamespace } = access;
  if (!isStored(access) && !upstream.client) return undefined;
  const spellsOut = ({ parts }: Rule): boolean =>
    isPrivateNamespace ? parts[0] === address.namespace : parts.join("/") === formatAddress(address);
  return whyDenied(rules, upstream.host, address, undefined, (rule) => !(isHidden && spellsOut(rule)));
}

/** Clients send no token for a file, so there a signature stands for the permission. */
export function mayRead({ principal, isSigned }: Call, address: Address): boolean {
  return isSigned || permits(principal, "read", address);
}

/** The upstream to answer a call from. A reviewer of everything is also served what waits for approval. */
export function answering(call: Call, { upstream, isRestricted, isUnderReview }: MirrorAccess): Upstream {
  const isReviewer = isUnderReview && isReviewing(call, EVERYTHING, "download");
  if (isRestricted || isReviewer) call.restrict();
  const isOfferedPending = isReviewer && isReviewing(call, EVERYTHING, "listing");
  return upstream.usedBy({ actor: call.principal?.actor, isReviewer, isOfferedPending });
}
