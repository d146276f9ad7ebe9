import { existsSync } from "node:fs";
import type { Command } from "commander";
import { readInput } from "../../node/read-input.ts";
import type { Address } from "../../registry/domain/address.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { moduleProblems, providerProblems } from "../../registry/validate/check-package.ts";
import { jsonFileProblems, type Problem, unusableFile } from "../../registry/validate/finding.ts";
import { reportFinding } from "../findings.ts";

/** Scripts merge a change or not by this verdict, so where the public registry's differs from ours, it stands. */
const PUBLIC_SEVERITY: Record<string, Problem["severity"]> = {
  "no-versions": "error",
  "no-protocols": "error",
  "filename-mismatch": "error",
  "obsolete-protocol": "warning",
  "zero-version": "warning",
};
const NOT_PARSED = ["unreadable", "invalid-json", "invalid-file"];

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

export function validateFileCommands(validate: Command): void {
  for (const kind of ["provider", "module"] as const) {
    validate
      .command(`${kind} <path...>`)
      .description(`check ${kind} files by themselves, as the public registry's command does`)
      .action((paths: string[]) => validateFiles(kind, paths));
  }
}
