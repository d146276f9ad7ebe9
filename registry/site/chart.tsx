import type { JSX } from "hono/jsx/jsx-runtime";
import { formatDuration } from "../domain/time.ts";
import type { SweepSummary } from "../ports/crawl-store.ts";
import { counted, formatMinute, formatNumber } from "../web/parts.tsx";

export const BARS = 48;
const FEWEST_BARS = 12;
const [STEP, HEIGHT] = [10, 100];

interface ChartProps {
  title: string;
  tone: "info" | "passed" | "failed";
  /** Newest first. */
  sweeps: SweepSummary[];
  field: "milliseconds" | "lagMilliseconds" | "added" | "refused";
}

/** One bar for each sweep, with the oldest on the left. */
export function Chart({ title, tone, sweeps, field }: ChartProps): JSX.Element {
  const format = field === "added" || field === "refused" ? formatNumber : formatDuration;
  const points = sweeps.toReversed().map((sweep) => ({ time: sweep.startedAt, value: sweep[field] }));
  const values = points.flatMap(({ value }) => value ?? []);
  const most = Math.max(0, ...values);
  const summary = values.length > 0 ? `Last ${format(values.at(-1) ?? 0)}, at most ${format(most)}` : "None measured";
  return (
    <figure class={`card chart ${tone}`}>
      <figcaption>
        <strong>{title}</strong> <span class="muted small">{summary}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${Math.max(FEWEST_BARS, points.length) * STEP} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} in recent sweeps. ${summary}.`}
      >
        {points.map(({ time, value }, at) => {
          const height = Math.max(2, ((value ?? 0) / (most || 1)) * HEIGHT);
          return (
            <rect class={value ? undefined : "zero"} x={at * STEP} y={HEIGHT - height} width={STEP - 2} height={height}>
              <title>{`${formatMinute(time)}: ${value === undefined ? "none" : format(value)}`}</title>
            </rect>
          );
        })}
      </svg>
      <div class="axis" aria-hidden="true">
        <span>{formatMinute(points[0]?.time ?? 0)}</span>
        <span>{counted(points.length, "sweep")}</span>
      </div>
    </figure>
  );
}
