import type { JSX } from "hono/jsx/jsx-runtime";
import { treeFileAt } from "../domain/tree-paths.ts";
import type { Tone } from "../web/layout.tsx";
import { Snippet, Table, Time } from "../web/parts.tsx";
import type { KeyStatus } from "./status-schema.ts";

export type ShownKey = KeyStatus & { userIds?: string[]; armor?: string };

const TONES: Record<KeyStatus["state"], Tone> = {
  active: "passed",
  expiring: "warning",
  expired: "warning",
  retired: "info",
  revoked: "failed",
  unreadable: "failed",
};

function scopeOf(path: string): string {
  const file = treeFileAt(path);
  return file?.kind !== "key" ? path : file.provider ? `${file.owner}/${file.provider}` : `All of ${file.owner}`;
}

export function KeyTable({ keys }: { keys: ShownKey[] }): JSX.Element {
  if (keys.length === 0) return <p class="muted">No key is registered.</p>;
  return (
    <Table
      head={["Key", "State", "Signs for", "Expires"]}
      rows={keys.map(({ fingerprint, path, userIds, armor, state, reason, expires }) => [
        <>
          <span class="fingerprint">{fingerprint?.replace(/.{4}(?=.)/g, "$& ") ?? path}</span>
          {userIds?.map((userId) => (
            <p class="hint">{userId}</p>
          ))}
          {armor && (
            <details class="armor">
              <summary>Public key</summary>
              <Snippet plain label="the public key" code={armor} />
            </details>
          )}
        </>,
        <>
          <span class={`badge ${TONES[state]}`}>{state}</span>
          {reason && <p class="hint">{reason}</p>}
        </>,
        scopeOf(path),
        expires ? <Time at={expires} /> : fingerprint ? "Never" : "",
      ])}
    />
  );
}
