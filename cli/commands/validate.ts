import { existsSync } from "node:fs";
import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { readInput } from "../../node/read-input.ts";
import type { LocalOptions } from "../../node/workspace.ts";
import type { Address } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { moduleProblems, providerProblems } from "../../registry/validate/check-package.ts";
import { type Finding, jsonFileProblems, type Problem, unusableFile } from "../../registry/validate/finding.ts";
import { localCommand } from "../options.ts";

/** On a terminal, so that hundreds of one kind do not bury the others. */
const WARNINGS_OF_A_KIND = 10;

/** Scripts merge a change or not by this verdict, so where the public registry's differs from ours, it stands. */
const PUBLIC_SEVERITY: Record<string, Problem["severity"]> = {
  "no-versions": "error",
  "no-protocols": "error",
  "filename-mismatch": "error",
  "obsolete-protocol": "warning",
  "zero-version": "warning",
};
const NOT_PARSED = ["unreadable", "invalid-json", "invalid-file"];

/** One line on standard output, which starts with the place in the form that editors can open. */
function reportFinding(finding: Finding, fields?: object): void {
  const { path, line, place, severity, message, remedy } = finding;
  const text = `${path}${line ? `:${line}` : ""}: ${place ? `${place}: ` : ""}${message} ${remedy}`;
  output.errorStream = process.stdout;
  output[severity === "error" ? "error" : "warn"](text, { ...finding, message: undefined, ...fields });
}

async function validateFiles(kind: Address["kind"], paths: string[]): Promise<void> {
  // The public registry's workflow passes all changed files as one argument.
  const files = paths.flatMap((path) => (existsSync(path) ? path : (path.match(/\S+/g) ?? path)));
  for (const path of files) {
    const problems = await readInput(path, LIMITS.treeFileBytes, "The file").then(
      (bytes) => jsonFileProblems(bytes, kind === "provider" ? providerProblems : moduleProblems),
      (error) => [unusableFile("unreadable", error)],
    );
    for (const problem of problems) {
      const severity = PUBLIC_SEVERITY[problem.code] ?? problem.severity;
      reportFinding(
        { path, ...problem, severity },
        { type: NOT_PARSED.includes(problem.code) ? "parsing" : "validation" },
      );
      if (severity === "error") process.exitCode = 1;
    }
  }
}

function reportFindings(findings: readonly Finding[]): void {
  const counts = new Map<string, number>();
  for (const finding of findings.filter(({ severity }) => severity === "warning")) {
    const count = (counts.get(finding.code) ?? 0) + 1;
    counts.set(finding.code, count);
    if (!output.isTerminal || count <= WARNINGS_OF_A_KIND) reportFinding(finding);
  }
  for (const [code, count] of output.isTerminal ? counts : []) {
    if (count > WARNINGS_OF_A_KIND)
      output.warn(`${count - WARNINGS_OF_A_KIND} more of the kind ${code}. --json lists all.`);
  }
  // Last, where a reader of a long report is.
  for (const finding of findings.filter(({ severity }) => severity === "error")) reportFinding(finding);
}

async function validate({ json, ...folders }: LocalOptions & { json?: boolean }): Promise<void> {
  const { validateRegistry } = await import("../../node/validate-registry.ts");
  const report = json
    ? await validateRegistry(folders)
    : await output.withProgress("Checking", (onProgress) => validateRegistry(folders, onProgress));
  const { findings, files, errors, warnings } = report;
  if (files === 0) {
    throw new RegistryError(
      "not-found",
      `${folders.data} has no providers/, modules/ or keys/ to check. Name the data folder with --data.`,
    );
  }
  if (errors > 0) process.exitCode = 1;
  if (json) return output.result(report, () => "", true);
  reportFindings(findings);
  output.info(`Checked ${files} files. Errors, which break installs: ${errors}. Warnings, only untidy: ${warnings}.`, {
    files,
    errors,
    warnings,
  });
}

export function validateCommand(program: Command): void {
  const command = localCommand(program, "validate", "check the whole tree, or with provider|module PATH one file")
    .option("--json", "print the report as one JSON object")
    .helpCommand(true)
    .action(validate);
  for (const kind of ["provider", "module"] as const) {
    command
      .command(`${kind} <path...>`)
      .description(`check ${kind} files by themselves, as the public registry's command does`)
      .action((paths: string[]) => validateFiles(kind, paths));
  }
}
