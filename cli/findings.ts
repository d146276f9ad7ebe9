import { output } from "../node/output.ts";
import type { Finding } from "../registry/validate/finding.ts";

/** One line on standard output, which starts with the place in the form that editors can open. */
export function reportFinding(finding: Finding, fields?: object): void {
  const { path, line, place, severity, message, remedy } = finding;
  const text = `${path}${line ? `:${line}` : ""}: ${place ? `${place}: ` : ""}${message} ${remedy}`;
  output.errorStream = process.stdout;
  output[severity === "error" ? "error" : "warn"](text, { ...finding, message: undefined, ...fields });
}
