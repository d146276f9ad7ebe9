import type { JSX } from "hono/jsx/jsx-runtime";
import { nameVersions } from "../../domain/version.ts";
import type { Usage } from "../../usage/package-usage.ts";
import { counted, formatNumber, Table, Time } from "../../web/parts.tsx";
import { Chart } from "../chart.tsx";

export function UsageChart({ usage }: { usage: Usage }): JSX.Element {
  const { days, downloads, from, to } = usage;
  return (
    <Chart
      title="Downloads by day"
      tone="info"
      summary={`${counted(downloads, "download")} in ${counted(days.length, "day")}`}
      bars={days.map(({ day, downloads }) => ({ value: downloads, label: `${day}: ${formatNumber(downloads)}` }))}
      axis={[from, `to ${to}`]}
    />
  );
}

/** Who has downloaded, as far as that is known. */
export function Users({ usage }: { usage: Usage }): JSX.Element {
  const { counting, from, downloads, anonymous, callers, caller_count } = usage;
  if (!counting) return <p>Downloads are not counted here, so it is not known who uses it.</p>;
  if (downloads === 0) return <p>Nobody has downloaded it since {from}.</p>;
  return (
    <>
      <p>
        {counted(downloads, "download")} since {from}
        {anonymous > 0 ? `, of which ${formatNumber(anonymous)} had no token.` : "."}
      </p>
      <Table
        head={["Caller", "Versions", "Downloads", "Last"]}
        total={caller_count}
        rows={callers.map(({ caller, versions, downloads, last }) => [
          caller,
          nameVersions(versions.map(({ version }) => version)),
          formatNumber(downloads),
          <Time at={last} exact />,
        ])}
      />
    </>
  );
}
