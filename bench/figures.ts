import { tableHead, tableLine } from "../testkit/tables.ts";

/** One row of the benchmark's table. With neither bound it is only reported. */
export interface Figure {
  measure: string;
  value: number;
  atMost?: number;
  atLeast?: number;
  /** The measurements that it comes from. */
  from: string;
}

export function isMet({ value, atMost = Infinity, atLeast = -Infinity }: Figure): boolean {
  return value <= atMost && value >= atLeast;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** The median of the rounds' ratios, with the two figures of that very round. */
export function medianRatio(rounds: readonly [number, number][], unit: string): Pick<Figure, "value" | "from"> {
  const value = median(rounds.map(([a, b]) => a / b));
  const pair = rounds.find(([a, b]) => a / b === value) ?? [];
  return { value, from: `${pair.map(rounded).join(" and ")} ${unit}` };
}

export function rounded(value: number): string {
  return value >= 100 || Number.isInteger(value) ? Math.round(value).toLocaleString("en") : value.toFixed(2);
}

export const TABLE_HEAD = tableHead(["Measure", "Result", "Target", "From"]);

export function tableRow(figure: Figure): string {
  const { measure, value, atMost, atLeast, from } = figure;
  const target = atMost === undefined ? (atLeast === undefined ? "" : `≥ ${atLeast}`) : `≤ ${atMost}`;
  return tableLine([measure, `${rounded(value)}${isMet(figure) ? "" : " **missed**"}`, target, from]);
}
