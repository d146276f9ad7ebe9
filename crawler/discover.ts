import { type Address, formatAddress, type Name, whyUnaddressable } from "../registry/domain/address.ts";
import { aliasTarget } from "../registry/domain/aliases.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { withReason } from "../registry/domain/reason.ts";
import { wasUploaded } from "../registry/domain/remembered.ts";
import { addressOfRepository } from "../registry/domain/repository.ts";
import { packagePath } from "../registry/domain/tree-paths.ts";
import { editNamespace } from "../registry/tree/edit-tree.ts";
import { readNamespace } from "../registry/tree/read-tree.ts";
import { createPackage, type Watched } from "./add-repository.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import { isInFilter, type SweepFilter } from "./schedule/sweep-plan.ts";
import type { Account } from "./sources/model.ts";

/** The account behind a namespace. Once its id is recorded, a recycled name is refused. */
async function accountOf(run: Run, namespace: Name): Promise<Account> {
  const [{ source, client }] = run.sessions;
  const account = await client.accounts?.account(namespace);
  if (!account)
    throw new RegistryError("not-found", `${source.label} has no user or organisation ${namespace}. Check the name.`);
  const { owner_id = account.id } = await readNamespace(run.ports.tree, namespace);
  if (owner_id === account.id) return account;
  throw new RegistryError(
    "conflict",
    `${namespace} now names another ${source.label} account (id ${account.id}), and nothing is taken from it. To accept it, change owner_id in the namespace's file.`,
  );
}

/** Yields each of the account's packages, once it is watched. */
async function* watchRepositories(run: Run, account: Account, filter: SweepFilter): AsyncIterable<Watched> {
  const [{ source, client }] = run.sessions;
  for (const repository of (await client.accounts?.repositoriesOf(account)) ?? []) {
    const address = addressOfRepository(repository);
    if (!address || !mayList(run, repository) || whyUnaddressable(address) || !isInFilter(address, filter)) continue;
    if (address.kind === "provider" && aliasTarget(address, run.settings.aliases) !== address) continue;
    const isNew = !(await run.ports.tree.read(packagePath(address)).catch(() => true));
    if (isNew && wasUploaded(await run.ports.remembered.of([packagePath(address)]))) continue;
    if (isNew) {
      // Creating packages makes no request, so nothing else would stop it.
      run.signal.throwIfAborted();
      await createPackage(run, source, address, repository);
      run.ports.log.info(`Watching ${formatAddress(address)}`, { package: formatAddress(address) });
    }
    yield { address, isNew };
  }
}

/** Records that an owner's provider and module repositories are watched, those there now and later ones. */
export async function watchOwner(run: Run, namespace: Name, reason?: string): Promise<void> {
  const account = await accountOf(run, namespace);
  const logged = { actor: actorOf(run), action: "owner-watched", detail: withReason(undefined, reason) };
  await editNamespace(run.ports, namespace, logged, (file) => {
    Object.assign(file, { owner_id: account.id, watch_all: true });
  });
}

/** Watches each of an owner's repositories, and returns their packages. */
export async function packagesOfOwner(run: Run, namespace: Name, onNew: () => void): Promise<Address[]> {
  const addresses = new Map<string, Address>();
  for await (const { address, isNew } of watchRepositories(run, await accountOf(run, namespace), {})) {
    addresses.set(formatAddress(address), address);
    if (isNew) onNew();
  }
  return [...addresses.values()];
}

/** Watches the new repositories of an owner that is watched as a whole. They are in `found` even if it then fails. */
export async function discover(
  run: Run,
  namespace: Name,
  filter: SweepFilter = {},
  found: Address[] = [],
): Promise<void> {
  if (!(await readNamespace(run.ports.tree, namespace)).watch_all) return;
  for await (const { address, isNew } of watchRepositories(run, await accountOf(run, namespace), filter))
    if (isNew) found.push(address);
}
