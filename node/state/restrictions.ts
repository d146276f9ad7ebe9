import { difference, differenceBy, uniq, without } from "es-toolkit";
import { type AccessPorts, accessEvent } from "../../registry/auth/access-ports.ts";
import { describeRule, type TrustRule } from "../../registry/domain/access/trust-rules.ts";
import { ruleEvent } from "../../registry/mirror/rule-changes.ts";
import { describeReceiver } from "../../registry/notify/reach.ts";
import type { AccessStore, StoredCredential } from "../../registry/ports/access-store.ts";
import type { AuditEvent } from "../../registry/ports/audit-log.ts";
import type { StoredMirrorRule } from "../../registry/ports/mirror-rule-store.ts";
import type { Restrictions } from "./restrictions-file.ts";

type Ports = Pick<AccessPorts, "store" | "clock">;

/** The number alone is not enough, since an older database gives it out again. */
export const ruleKey = ({ id, source, kind, name }: TrustRule): string => `${id} ${source} ${kind} ${name}`;

export function endCredential(
  restrictions: Restrictions,
  { hash, expiresAt }: Pick<StoredCredential, "hash" | "expiresAt">,
  endsAt = 0,
): void {
  const earlier = restrictions.credentials.find((entry) => entry.hash === hash);
  if (earlier) earlier.endsAt = Math.min(earlier.endsAt, endsAt);
  else restrictions.credentials.push({ hash, endsAt, expiresAt });
}

/** Denials and the need for approval come back. So does a list of allow rules, with nothing more on it. */
async function enforceMirrorRules({ store, clock }: Ports, { mirrorRules: known }: Restrictions): Promise<void> {
  if (known.length === 0) return;
  const stored = await store.mirrorRules();
  const keyOf = ({ effect, rule }: StoredMirrorRule): string => `${effect} ${rule}`;
  const isAllow = ({ effect }: StoredMirrorRule): boolean => effect === "allow";
  for (const rule of differenceBy(known, stored, keyOf))
    await store.putMirrorRule(rule, ruleEvent(clock, "registry", "added", rule));
  for (const { effect, rule } of known.some(isAllow) ? differenceBy(stored.filter(isAllow), known, keyOf) : [])
    await store.removeMirrorRule({ effect, rule }, ruleEvent(clock, "registry", "removed", { effect, rule }));
}

/** Takes away again whatever the store allows and the restrictions do not. */
export async function enforce(ports: Ports, restrictions: Restrictions): Promise<void> {
  const { store } = ports;
  const event = (action: string, detail = ""): AuditEvent => accessEvent(ports, "registry", action, detail);
  const { isClosed, namespaces } = await store.privacy();
  if (restrictions.closed && !isClosed) await store.setClosed(true, event("registry-closed"));
  for (const name of difference(restrictions.namespaces, namespaces))
    await store.setPrivate(name, true, event("namespace-made-private", name));

  const limit = restrictions.longestLifetime;
  if (limit && limit.lifetime < ((await store.longestLifetime()) ?? Infinity))
    await store.setLongestLifetime(limit.lifetime, limit.since);
  const ends = new Map(restrictions.credentials.map(({ hash, endsAt }) => [hash, endsAt]));
  for (const { hash, name, expiresAt = Infinity } of ends.size > 0 ? await store.credentials() : [])
    if (expiresAt > (ends.get(hash) ?? Infinity)) await store.takeCredential(hash, event("token-revoked", name));

  for (const rule of await store.rules())
    if (restrictions.removedRules.includes(ruleKey(rule)))
      await store.removeRule(rule.id, event("trust-removed", `${rule.id}: ${describeRule(rule)}`));
  for (const receiver of restrictions.removedReceivers.length > 0 ? await store.receivers() : [])
    if (restrictions.removedReceivers.includes(receiver.id))
      await store.removeReceiver(receiver.id, event("receiver-removed", describeReceiver(receiver)));
  const blocks = new Map((await store.blocks()).map(({ name, aliases }) => [name, aliases]));
  for (const block of restrictions.blocks) {
    const aliases = uniq([...(blocks.get(block.name) ?? []), ...block.aliases]);
    if (aliases.length !== blocks.get(block.name)?.length) await store.addBlock({ ...block, aliases });
  }
  await enforceMirrorRules(ports, restrictions);
}

/** The restrictions with what the store says now. `enforce` comes first, or an older store would lift them. */
export async function updatedFrom({ store, clock }: Ports, restrictions: Restrictions): Promise<Restrictions> {
  const { isClosed, namespaces } = await store.privacy();
  const [lifetime, earlier, now] = [await store.longestLifetime(), restrictions.longestLifetime, clock.now()];
  return {
    ...restrictions,
    closed: isClosed,
    namespaces,
    credentials: restrictions.credentials.filter(({ expiresAt = Infinity }) => expiresAt > now),
    blocks: await store.blocks(),
    mirrorRules: await store.mirrorRules(),
    longestLifetime:
      lifetime === undefined ? undefined : { lifetime, since: lifetime === earlier?.lifetime ? earlier.since : now },
  };
}

/** Runs a change of the store, which may edit the restrictions, and then saves those. */
export type RecordChange = <T>(change: (store: AccessStore, restrictions: Restrictions) => Promise<T>) => Promise<T>;

/** The store, with every change that takes access away, or undoes that, also made in the restrictions. */
export function recordingStore(store: AccessStore, record: RecordChange): AccessStore {
  return {
    ...store,
    setPrivate: (...change) => record((locked) => locked.setPrivate(...change)),
    setClosed: (...change) => record((locked) => locked.setClosed(...change)),
    setLongestLifetime: (...change) => record((locked) => locked.setLongestLifetime(...change)),
    addBlock: (...change) => record((locked) => locked.addBlock(...change)),
    removeBlock: (...change) => record((locked) => locked.removeBlock(...change)),
    putMirrorRule: (...change) => record((locked) => locked.putMirrorRule(...change)),
    removeMirrorRule: (...change) => record((locked) => locked.removeMirrorRule(...change)),
    async takeCredential(hash, event) {
      // Anyone may offer a code, and that must not cost a lock.
      if (!(await store.credential(hash))) return undefined;
      return record(async (locked, restrictions) => {
        const taken = await locked.takeCredential(hash, event);
        if (taken) endCredential(restrictions, taken);
        return taken;
      });
    },
    rotateCredential: (old, ...change) =>
      record(async (locked, restrictions) => {
        const before = await locked.credential(old.hash);
        const isRotated = await locked.rotateCredential(old, ...change);
        if (isRotated && before) endCredential(restrictions, before, old.expiresAt);
        return isRotated;
      }),
    addRule: (...change) =>
      record(async (locked, restrictions) => {
        const rule = await locked.addRule(...change);
        restrictions.removedRules = without(restrictions.removedRules, ruleKey(rule));
        return rule;
      }),
    removeReceiver: (id, event) =>
      record(async (locked, restrictions) => {
        await locked.removeReceiver(id, event);
        restrictions.removedReceivers.push(id);
      }),
    removeRule: (id, event) =>
      record(async (locked, restrictions) => {
        const removed = (await locked.rules()).filter((rule) => rule.id === id);
        await locked.removeRule(id, event);
        restrictions.removedRules.push(...removed.map(ruleKey));
      }),
  };
}
