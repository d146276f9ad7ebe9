import type { ProviderAddress } from "../domain/address.ts";
import type { Aliases } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { type DecisionReport, decideKey, type KeyDecisionRequest } from "../keys/decide-key.ts";
import { type KeyScope, keyScopeOf, type NamedScope, providersIn } from "../keys/key-scope.ts";
import { type KeyReport, registerKey } from "../keys/register-key.ts";
import { readSettings } from "../tree/read-tree.ts";
import { type Author, type AuthorPorts, countChange } from "./author.ts";
import { bindNamespace, claimOf, sourceOf } from "./ownership.ts";
import { authorize, type Claim, requirePerson } from "./permissions.ts";

async function authorizeNamespace(
  ports: AuthorPorts,
  author: Author,
  { owner }: KeyScope,
  aliases: Aliases,
): Promise<Claim> {
  const id = await ports.host.accountId(owner);
  if (id === undefined) {
    throw new RegistryError("not-found", `GitHub has no user or organisation ${owner}. Check the namespace.`);
  }
  const claim = await claimOf(ports, { namespace: owner, accountId: id }, aliases);
  const role = author.kind === "user" ? await ports.roles.inOrganisation(author.token, { login: owner, id }) : "none";
  const isListed = (await providersIn(ports.tree, { owner }, aliases)).length > 0;
  authorize(author, { kind: "manage-namespace-keys", claim, role, isListed }, ports.policy);
  return claim;
}

/** Throws unless the author may manage these keys. Returns the claim that this rests on, if it rests on one. */
async function authorizeKeys(ports: AuthorPorts, author: Author, named: NamedScope): Promise<Claim | undefined> {
  const { aliases } = await readSettings(ports.tree);
  const scope = keyScopeOf(named.namespace, named.provider, aliases);
  if (scope.provider === undefined) return authorizeNamespace(ports, author, scope, aliases);

  const listed = await providersIn(ports.tree, scope, aliases);
  const unlisted: ProviderAddress = { kind: "provider", namespace: scope.owner, name: scope.provider };
  let claim: Claim | undefined;
  // Through an owner's alias, one key applies to a provider of that name in each of its namespaces.
  for (const address of listed.length > 0 ? listed : [unlisted]) {
    const source = await sourceOf(ports, address, aliases);
    const role = author.kind === "user" ? await ports.roles.inRepository(author.token, source.repository.id) : "other";
    authorize(author, { kind: "manage-provider-keys", ...source, role }, ports.policy);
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

export async function submitKey(ports: AuthorPorts, author: Author, submission: KeySubmission): Promise<KeyReport> {
  const { actor } = author;
  await countChange(ports, author);
  const claim = await authorizeKeys(ports, author, submission);
  const report = await registerKey(ports, { ...submission, actor, needsConfirmation: !submission.confirm });
  if (report.outcome === "registered") await bindNamespace(ports, claim, actor);
  return report;
}

export async function submitKeyDecision(
  ports: AuthorPorts,
  author: Author,
  request: Omit<KeyDecisionRequest, "actor">,
): Promise<DecisionReport> {
  requirePerson(author);
  const { actor } = author;
  await countChange(ports, author);
  await authorizeKeys(ports, author, request);
  return decideKey(ports, { ...request, actor });
}
