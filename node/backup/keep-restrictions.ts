import { existsSync, mkdirSync } from "node:fs";
import { difference, differenceBy, isEqual, union } from "es-toolkit";
import { accessEvent } from "../../registry/auth/access-ports.ts";
import { isListed, summaryOf, type TokenSummary } from "../../registry/auth/tokens.ts";
import type { TrustRule } from "../../registry/domain/access/trust-rules.ts";
import type { Name } from "../../registry/domain/address.ts";
import { messageOf } from "../../registry/domain/errors.ts";
import { describeReceiver } from "../../registry/notify/reach.ts";
import { statOf } from "../../registry/storage/node/fs-helpers.ts";
import { type StateFolder, stateFolderAt } from "../../registry/storage/node/state-folder.ts";
import type { SqlDriver } from "../../registry/storage/sql/driver.ts";
import { createSqlAccessStore } from "../../registry/storage/sql/sql-access-store.ts";
import { createSqlAuditLog } from "../../registry/storage/sql/sql-audit-log.ts";
import { output } from "../output.ts";
import type { Folders } from "../paths.ts";
import { endCredential, enforce, ruleKey, updatedFrom } from "../state/restrictions.ts";
import { noRestrictions, type Restrictions, readRestrictions, writeRestrictions } from "../state/restrictions-file.ts";
import { connect } from "../state/state-database.ts";
import { isStricter, notesIn, ownNotes, writeNote } from "../state/state-notes.ts";

/** Who has access once a backup is restored. */
export interface Kept {
  /** Whether the target is the state that was backed up, and so knew what was revoked since the backup. */
  knewRevocations: boolean;
  /** Whether it is closed now because the target was more private, in a way that is not known. */
  hadToClose: boolean;
  isClosed: boolean;
  namespaces: Name[];
  /** Those of them that were public in the backup. */
  madePrivate: Name[];
  tokens: TokenSummary[];
  rules: TrustRule[];
  /** Of notifications, each described without its secrets. */
  receivers: string[];
  /** The names of the backup's tokens that do not come back. */
  revoked: string[];
}

/** Whether the first database is a later state of the second. */
async function continues(later: SqlDriver, earlier: SqlDriver): Promise<boolean> {
  const [last] = await createSqlAuditLog(earlier).read({ limit: 1 });
  return !!last && isEqual(await createSqlAuditLog(later).read({ before: last.id + 1, limit: 1 }), [last]);
}

/** With what only the target's database knows, as after an earlier release. Undefined if nothing is known. */
async function knownTo(target: StateFolder, backup: SqlDriver): Promise<Restrictions | undefined> {
  const stored = readRestrictions(target.restrictions);
  if (!statOf(target.database)?.size) return stored;
  try {
    const connection = await connect(target);
    using _connection = { [Symbol.dispose]: connection.close };
    const [store, saved] = [createSqlAccessStore(connection), createSqlAccessStore(backup)];
    if (stored) await enforce({ store, clock: Date }, stored);
    const known = await updatedFrom({ store, clock: Date }, stored ?? noRestrictions());
    if (await continues(connection, backup)) {
      for (const gone of differenceBy(await saved.credentials(), await store.credentials(), ({ hash }) => hash))
        endCredential(known, gone);
      known.removedRules.push(...differenceBy(await saved.rules(), await store.rules(), ruleKey).map(ruleKey));
    }
    return known;
  } catch (error) {
    output.warn(`The state that is replaced cannot be read: ${messageOf(error)}`);
    return stored;
  }
}

/**
 * Takes from an unpacked backup all the access that the target has taken away, and saves the restrictions of both as
 * the target's. The caller holds the target's lock.
 */
export async function keepRestrictions(folders: Folders, draft: StateFolder): Promise<Kept> {
  const target = stateFolderAt(folders.state);
  const connection = await connect(draft);
  using _connection = { [Symbol.dispose]: connection.close };
  const store = createSqlAccessStore(connection);
  const ports = { store, clock: Date };
  const listed = async (): Promise<TokenSummary[]> =>
    (await store.credentials()).filter((credential) => isListed(credential, Date.now())).map(summaryOf);

  const [before, stored] = [await listed(), readRestrictions(target.restrictions)];
  const werePrivate = (await store.privacy()).namespaces;
  const saved = readRestrictions(draft.restrictions) ?? noRestrictions();
  const known = await knownTo(target, connection);
  for (const restrictions of known ? [saved, known] : [saved]) await enforce(ports, restrictions);
  // A backup holds no empty folder.
  const hasPrivateTree = existsSync(draft.privateFolder) || saved.hasPrivateTree || known?.hasPrivateTree === true;
  if (hasPrivateTree) mkdirSync(draft.privateTree, { recursive: true, mode: 0o700 });
  const merged = { ...(await updatedFrom(ports, known ?? saved)), hasPrivateTree };
  for (const entry of saved.credentials) endCredential(merged, entry, entry.endsAt);
  merged.removedRules = union(merged.removedRules, saved.removedRules);
  merged.removedReceivers = union(merged.removedReceivers, saved.removedReceivers);

  const notes = stored ? ownNotes(folders, stored.id) : notesIn(folders.data);
  const hadToClose = !merged.closed && notes.some((note) => isStricter(note, merged));
  if (hadToClose) await store.setClosed(true, accessEvent(ports, "registry", "registry-closed", "restore"));
  merged.closed ||= hadToClose;
  await writeNote(folders, merged);
  await writeRestrictions(target.restrictions, merged);

  const tokens = await listed();
  const revoked = differenceBy(before, tokens, ({ name }) => name).map(({ name }) => name);
  const { closed: isClosed, namespaces } = merged;
  return {
    knewRevocations: known?.id === saved.id,
    hadToClose,
    isClosed,
    namespaces,
    madePrivate: difference(namespaces, werePrivate),
    tokens,
    rules: await store.rules(),
    receivers: (await store.receivers()).map(describeReceiver),
    revoked,
  };
}
