/** A line of a Markdown table. */
export const tableLine = (cells: readonly unknown[]): string => `| ${cells.join(" | ")} |`;

export const tableHead = (columns: readonly string[]): string =>
  `${tableLine(columns)}\n|${"---|".repeat(columns.length)}`;
