import type { Partitions } from "../auth/partitions.ts";
import type { ProviderAddress } from "../domain/address.ts";
import type { Aliases } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { decideKey, type KeyDecisionRequest } from "../keys/decide-key.ts";
import { formatScope, type KeyScope, keyScopeOf, type NamedScope, providersIn } from "../keys/key-scope.ts";
import type { KeyTree, Reach } from "../keys/reach.ts";
import { type KeyReport, registerKey } from "../keys/register-key.ts";
import type { RevocationReport } from "../keys/revocation-report.ts";
import type { Partition } from "../ports/partition.ts";
import { shows } from "../search/visible-packages.ts";
import { readSettings } from "../tree/read-tree.ts";
import { type Author, type AuthorPorts, countChange, isOutage, notChecked } from "./author.ts";
import { bindNamespace, claimOf, requireOwnProviders, sourceOf } from "./ownership.ts";
import { authorize, type Claim, requirePerson } from "./permissions.ts";

/** A revocation also looks at the private partition. */
export type KeyService = AuthorPorts & { partitions: Partitions };

/** Stated in docs/reference/limits.md. Each costs requests to GitHub. */
const PLACES_CHECKED = 50;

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
  const providers = await providersIn(ports.tree, { owner }, aliases);
  authorize(author, { kind: "manage-namespace-keys", claim, role, isListed: providers.length > 0 }, ports.policy);
  await requireOwnProviders(ports, providers, claim);
  return claim;
}

/** Throws unless the author may manage these keys. Returns the claim that this rests on, if it rests on one. */
export async function authorizeKeys(ports: AuthorPorts, author: Author, named: NamedScope): Promise<Claim | undefined> {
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

/** Whether a check passes. When GitHub cannot say, the revocation goes on, and names the place as still active. */
function passes(check: Promise<unknown>): Promise<boolean> {
  return check.then(
    () => true,
    (error: unknown) => {
      if (error instanceof RegistryError) return false;
      throw error;
    },
  );
}

/** An author changes only public keys that are theirs, and is told only of what they may read. */
function reachOf(ports: KeyService, author: Author): Reach {
  const { partitions } = ports;
  let checks = 0;
  return async () => {
    const [views, own] = [await partitions.viewsFor(author.principal), await partitions.private()];
    const treeOf = (partition: Partition): KeyTree => ({
      ports: partition.ports,
      allKeys: async () => (await partition.index()).allKeys(),
      mayChange: async () => false,
      maySee: (name) => views.some((view) => view.partition === partition && shows(view, name)),
    });
    const shared = treeOf(partitions.public);
    const mayChange = async (scope: KeyScope): Promise<boolean> =>
      shared.maySee(formatScope(scope)) &&
      ++checks <= PLACES_CHECKED &&
      passes(authorizeKeys(ports, author, { namespace: scope.owner, provider: scope.provider }));
    return [{ ...shared, ports, mayChange }, ...(own ? [treeOf(own)] : [])];
  };
}

export interface KeySubmission extends NamedScope {
  bytes: Uint8Array;
  /** Registers a key even though it verifies no release. */
  confirm?: boolean;
  asksBeforeRevoking?: boolean;
  dryRun?: boolean;
}

export async function submitKey(ports: KeyService, author: Author, submission: KeySubmission): Promise<KeyReport> {
  const { actor } = author;
  await countChange(ports, author);
  const claim = await authorizeKeys(ports, author, submission).catch(notChecked("The key"));
  const report = await registerKey(ports, {
    ...submission,
    actor,
    reach: reachOf(ports, author),
    needsConfirmation: !submission.confirm,
  });
  if (report.outcome === "registered") await bindNamespace(ports, claim, actor);
  return report;
}

/** A revocation goes as far as it may, so whoever manages the whole namespace needs no role in the provider. */
async function authorizeDecision(
  ports: AuthorPorts,
  author: Author,
  request: NamedScope & Pick<KeyDecisionRequest, "status">,
): Promise<void> {
  await authorizeKeys(ports, author, request).catch(async (error: unknown) => {
    if (request.status !== "revoked" || request.provider === undefined) throw error;
    await authorizeKeys(ports, author, { namespace: request.namespace }).catch((wider: unknown) => {
      throw wider instanceof RegistryError && !isOutage(wider) ? error : wider;
    });
  });
}

export async function submitKeyDecision(
  ports: KeyService,
  author: Author,
  request: Omit<KeyDecisionRequest, "actor" | "reach">,
): Promise<RevocationReport> {
  requirePerson(author);
  const { actor } = author;
  await countChange(ports, author);
  await authorizeDecision(ports, author, request).catch(notChecked("Your right to decide on the key"));
  return decideKey(ports, { ...request, actor, reach: reachOf(ports, author) });
}
