import type { JSX } from "hono/jsx/jsx-runtime";

const FEWEST_BARS = 12;
const [STEP, HEIGHT] = [10, 100];

export interface ChartProps {
  title: string;
  tone: "info" | "passed" | "failed";
  /** All that someone learns who cannot see the bars. */
  summary: string;
  /** From left to right. */
  bars: { value: number | undefined; label: string }[];
  axis: [left: string, right: string];
}

export function Chart({ title, tone, summary, bars, axis }: ChartProps): JSX.Element {
  const most = Math.max(0, ...bars.map(({ value = 0 }) => value));
  const places = Math.max(FEWEST_BARS, bars.length);
  return (
    <figure class={`card chart ${tone}`}>
      <figcaption>
        <strong>{title}</strong> <span class="muted small">{summary}</span>
      </figcaption>
      <svg
        viewBox={`0 0 ${places * STEP} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}. ${summary}.`}
      >
        {bars.map(({ value, label }, at) => {
          const height = Math.max(2, ((value ?? 0) / (most || 1)) * HEIGHT);
          return (
            <rect class={value ? undefined : "zero"} x={at * STEP} y={HEIGHT - height} width={STEP - 2} height={height}>
              <title>{label}</title>
            </rect>
          );
        })}
      </svg>
      <div class="axis" aria-hidden="true">
        {axis.map((text) => (
          <span>{text}</span>
        ))}
      </div>
    </figure>
  );
}
