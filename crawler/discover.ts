import { type Address, formatAddress, type Name, whyUnaddressable } from "../registry/domain/address.ts";
import { aliasTarget } from "../registry/domain/aliases.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { addressOfRepository } from "../registry/domain/repository.ts";
import { packagePath, treeFileAt } from "../registry/domain/tree-paths.ts";
import { listAll } from "../registry/ports/tree.ts";
import { editNamespace } from "../registry/tree/edit-tree.ts";
import { readNamespace } from "../registry/tree/read-tree.ts";
import { createPackage } from "./add-repository.ts";
import { actorOf, mayList, type Run } from "./run.ts";
import type { SweepFilter } from "./schedule/sweep-plan.ts";
import type { Account } from "./sources/github/model.ts";

/** The account behind a namespace. Once its id is recorded, a recycled name is refused. */
async function accountOf(run: Run, namespace: Name): Promise<Account> {
  const account = await run.github.rest.account(namespace);
  if (!account)
    throw new RegistryError("not-found", `GitHub has no user or organisation ${namespace}. Check the name.`);
  const { owner_id = account.id } = await readNamespace(run.ports.tree, namespace);
  if (owner_id === account.id) return account;
  throw new RegistryError(
    "conflict",
    `${namespace} now names another GitHub account (id ${account.id}), and nothing is taken from it. To accept it, change owner_id in the namespace's file.`,
  );
}

async function watchRepositories(
  run: Run,
  account: Account,
  isWanted: (address: Address) => boolean,
): Promise<Address[]> {
  const addresses = new Map<string, Address>();
  for (const repository of await run.github.rest.repositoriesOf(account)) {
    const address = addressOfRepository(repository);
    if (!address || !mayList(run, repository) || whyUnaddressable(address) || !isWanted(address)) continue;
    if (address.kind === "provider" && aliasTarget(address, run.settings.aliases) !== address) continue;
    addresses.set(formatAddress(address), address);
    if (await run.ports.tree.read(packagePath(address)).catch(() => true)) continue;
    await createPackage(run, address, repository);
    run.ports.log.info(`Watching ${formatAddress(address)}`, { package: formatAddress(address) });
  }
  return [...addresses.values()];
}

/** Watches an owner's provider and module repositories, those there now and later ones. */
export async function watchOwner(run: Run, namespace: Name): Promise<Address[]> {
  const account = await accountOf(run, namespace);
  await editNamespace(run.ports, namespace, { actor: actorOf(run), action: "owner-watched" }, (file) => {
    Object.assign(file, { owner_id: account.id, watch_all: true });
  });
  return watchRepositories(run, account, () => true);
}

/** Watches the new repositories of an owner that is watched as a whole. */
export async function discover(run: Run, namespace: Name, filter: SweepFilter = {}): Promise<void> {
  const matches = (kind: Address["kind"]): boolean =>
    namespace.startsWith(
      (kind === "provider" ? filter.providerNamespace : filter.moduleNamespace)?.toLowerCase() ?? "",
    );
  if (!matches("provider") && !matches("module")) return;
  if (!(await readNamespace(run.ports.tree, namespace)).watch_all) return;
  await watchRepositories(run, await accountOf(run, namespace), ({ kind }) => matches(kind));
}

export async function discoverAll(run: Run, filter: SweepFilter, onError: (error: unknown) => void): Promise<void> {
  for (const { path } of await listAll(run.ports.tree, "namespaces/")) {
    const file = treeFileAt(path);
    if (file?.kind === "namespace" && !run.signal.aborted) await discover(run, file.namespace, filter).catch(onError);
  }
}
