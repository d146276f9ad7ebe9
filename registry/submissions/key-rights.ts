import { uniq } from "es-toolkit";
import { spendRate } from "../auth/rate-limit.ts";
import { type Name, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import { type KeyScope, providersIn } from "../keys/key-scope.ts";
import { readSettings } from "../tree/read-tree.ts";
import type { AuthorPorts, User } from "./author.ts";
import { authorizeKeys } from "./manage-keys.ts";
import { organisationsOf } from "./own-submissions.ts";

/** Stated in docs/reference/limits.md. Each provider costs requests to GitHub. */
const MOST = { providers: 10, namespaces: 20 };

/** What a user may do with the keys on one page. It decides what is offered, and each change is checked again. */
export interface KeyRights {
  /** Whether they manage the keys of the whole namespace. */
  hasNamespace: boolean;
  /** The providers whose keys they manage. */
  providers: string[];
  /** Those that GitHub was not asked about. */
  unasked: string[];
  /** Why they may not manage the scope itself. */
  refusal?: RegistryError;
}

/** The user's own and their organisations'. Those that have a provider here come first. */
export async function ownNamespaces({ tree }: AuthorPorts, user: User): Promise<Name[]> {
  const { aliases } = await readSettings(tree);
  const names = uniq([user, ...organisationsOf(user)].flatMap(({ login }) => nameOf(login) ?? [])).slice(
    0,
    MOST.namespaces,
  );
  const counts = await Promise.all(names.map(async (owner) => (await providersIn(tree, { owner }, aliases)).length));
  return uniq([...names.filter((_, at) => counts[at]), ...names]);
}

/** `withKeys` are the providers to ask about first. Throws if GitHub cannot say. */
export async function keyRights(
  ports: AuthorPorts,
  user: User,
  scope: KeyScope,
  withKeys: readonly Name[],
): Promise<KeyRights> {
  await spendRate(ports, "checks of your rights", user.key);
  const refusalFor = (provider?: Name): Promise<RegistryError | undefined> =>
    authorizeKeys(ports, user, { namespace: scope.owner, provider }).then(
      () => undefined,
      (error: unknown) => {
        if (error instanceof RegistryError && error.status < 500 && error.code !== "unauthenticated") return error;
        throw error;
      },
    );
  const ofNamespace = await refusalFor();
  const listed = await providersIn(ports.tree, scope, (await readSettings(ports.tree)).aliases);
  const all = scope.provider ? [scope.provider] : uniq([...withKeys, ...listed.map(({ name }) => name)]);
  const asked = all.slice(0, MOST.providers);
  const refusals = await Promise.all(asked.map((provider) => refusalFor(provider)));
  return {
    hasNamespace: !ofNamespace,
    providers: asked.filter((_, at) => !refusals[at]),
    unasked: all.slice(MOST.providers),
    refusal: scope.provider ? refusals[0] : ofNamespace,
  };
}
