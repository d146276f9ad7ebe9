import type { JSX } from "hono/jsx/jsx-runtime";
import { isoTime } from "../domain/time.ts";
import { counted } from "../web/parts.tsx";

export const BARS = 48;
const FEWEST_BARS = 12;
const [STEP, HEIGHT] = [10, 100];

const minuteOf = (time: number): string => `${isoTime(time).slice(0, 16).replace("T", " ")} UTC`;

export interface ChartProps {
  title: string;
  tone: "info" | "passed" | "failed";
  /** Oldest first. */
  points: { time: number; value: number | undefined }[];
  format(value: number): string;
}

/** One bar for each sweep, from left to right. */
export function Chart({ title, tone, points, format }: ChartProps): JSX.Element {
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
              <title>{`${minuteOf(time)}: ${value === undefined ? "none" : format(value)}`}</title>
            </rect>
          );
        })}
      </svg>
      <div class="axis" aria-hidden="true">
        <span>{minuteOf(points[0]?.time ?? 0)}</span>
        <span>{counted(points.length, "sweep")}</span>
      </div>
    </figure>
  );
}
