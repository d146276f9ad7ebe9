import type { JSX } from "hono/jsx/jsx-runtime";
import { describeQuota, type HostStatus } from "../status/host-status.ts";
import { formatNumber, shortened, Table } from "../web/parts.tsx";

export function HostTable({ hosts }: { hosts: readonly HostStatus[] }): JSX.Element {
  return (
    <Table
      title="Code hosts in the newest sweep"
      head={["Host", "Kind", "State", "Requests", "Quota left"]}
      rows={hosts.map((status) => [
        status.host,
        status.kind,
        <>
          <span class={`badge ${status.problem ? "failed" : "passed"}`}>{status.problem ? "failing" : "answers"}</span>
          {status.problem && <p class="hint">{shortened(status.problem)}</p>}
        </>,
        formatNumber(status.requests),
        describeQuota(status) || "–",
      ])}
    />
  );
}
