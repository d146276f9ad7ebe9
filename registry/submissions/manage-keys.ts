import { actorFor } from "../auth/caller.ts";
import { authorize, type Claim, requirePerson } from "../auth/permissions.ts";
import type { ProviderAddress } from "../domain/address.ts";
import type { Aliases } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { type DecisionReport, decideKey, type KeyDecisionRequest } from "../keys/decide-key.ts";
import { type KeyScope, keyScopeOf, type NamedScope, providersIn } from "../keys/key-scope.ts";
import { type KeyReport, registerKey } from "../keys/register-key.ts";
import { readSettings } from "../tree/read-tree.ts";
import { type AuthorPorts, admitRequester, type Requester } from "./author-ports.ts";
import { bindNamespace, claimOf, sourceOf } from "./ownership.ts";

async function authorizeNamespace(
  ports: AuthorPorts,
  { caller, token }: Requester,
  { owner }: KeyScope,
  aliases: Aliases,
): Promise<Claim> {
  const id = await ports.host.accountId(owner);
  if (id === undefined) {
    throw new RegistryError("not-found", `GitHub has no user or organisation ${owner}. Check the namespace.`);
  }
  const claim = await claimOf(ports, { namespace: owner, accountId: id }, aliases);
  const role = token ? await ports.roles.inOrganisation(token, { login: owner, id }) : "none";
  const isListed = (await providersIn(ports.tree, { owner }, aliases)).length > 0;
  authorize(caller, { kind: "manage-namespace-keys", claim, role, isListed }, ports.policy);
  return claim;
}

/** Throws unless the requester may manage these keys. Returns the claim that this rests on, if it rests on one. */
async function authorizeKeys(ports: AuthorPorts, requester: Requester, named: NamedScope): Promise<Claim | undefined> {
  const { aliases } = await readSettings(ports.tree);
  const scope = keyScopeOf(named.namespace, named.provider, aliases);
  if (scope.provider === undefined) return authorizeNamespace(ports, requester, scope, aliases);

  const { caller, token } = requester;
  const listed = await providersIn(ports.tree, scope, aliases);
  const unlisted: ProviderAddress = { kind: "provider", namespace: scope.owner, name: scope.provider };
  let claim: Claim | undefined;
  // Through an owner's alias, one key applies to a provider of that name in each of its namespaces.
  for (const address of listed.length > 0 ? listed : [unlisted]) {
    const source = await sourceOf(ports, address, aliases);
    const role = token ? await ports.roles.inRepository(token, source.repository.id) : "other";
    authorize(caller, { kind: "manage-provider-keys", ...source, role }, ports.policy);
    claim ??= source.claim;
  }
  return claim;
}

export interface KeySubmission extends NamedScope {
  bytes: Uint8Array;
  /** Registers a key even though it verifies no release. */
  confirm?: boolean;
  dryRun?: boolean;
}

export async function submitKey(
  ports: AuthorPorts,
  requester: Requester,
  submission: KeySubmission,
): Promise<KeyReport> {
  const actor = actorFor(await admitRequester(ports, requester));
  const claim = await authorizeKeys(ports, requester, submission);
  const report = await registerKey(ports, { ...submission, actor, needsConfirmation: !submission.confirm });
  if (report.accepted) await bindNamespace(ports, claim, actor);
  return report;
}

export async function submitKeyDecision(
  ports: AuthorPorts,
  requester: Requester,
  request: Omit<KeyDecisionRequest, "actor">,
): Promise<DecisionReport> {
  requirePerson(requester.caller);
  const actor = actorFor(await admitRequester(ports, requester));
  await authorizeKeys(ports, requester, request);
  return decideKey(ports, { ...request, actor });
}
