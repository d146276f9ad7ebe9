import type { JSX } from "hono/jsx/jsx-runtime";
import { treeFileAt } from "../domain/tree-paths.ts";
import { Snippet, StateBadge, shortened, Table, Time } from "../web/parts.tsx";
import { describeScope } from "./list-keys.ts";
import type { KeyStatus } from "./status-schema.ts";

export type ShownKey = KeyStatus & { user_ids?: string[]; armor?: string };

const USER_IDS_SHOWN = 20;
const LONGEST_ARMOR = 100_000;

function scopeOf(key: KeyStatus): string {
  const file = treeFileAt(key.path);
  if (file?.kind !== "key") return key.path;
  return describeScope(file.owner, { ...key, provider: file.provider ?? key.provider }).replace(/^all /, "All ");
}

export function KeyTable({ keys }: { keys: ShownKey[] }): JSX.Element {
  if (keys.length === 0) return <p class="muted">No key is registered.</p>;
  return (
    <Table
      head={["Key", "State", "Signs for", "Expires"]}
      rows={keys.map(({ fingerprint, path, user_ids, armor, state, reason, expires }, at) => [
        <>
          <span class="fingerprint">{fingerprint?.replace(/.{4}(?=.)/g, "$& ") ?? path}</span>
          {user_ids?.slice(0, USER_IDS_SHOWN).map((userId) => (
            <p class="hint">{shortened(userId)}</p>
          ))}
          {armor && armor.length <= LONGEST_ARMOR && (
            <details class="armor">
              <summary>Public key</summary>
              <Snippet plain label="the public key" code={armor} />
            </details>
          )}
        </>,
        <>
          <StateBadge state={state} />
          {reason && <p class="hint">{shortened(reason)}</p>}
        </>,
        scopeOf(keys[at] as KeyStatus),
        expires ? <Time at={expires} /> : fingerprint ? "Never" : "",
      ])}
    />
  );
}
