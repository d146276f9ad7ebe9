import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { output } from "../../node/output.ts";
import { type LocalOptions, requireFolder } from "../../node/workspace.ts";
import { ALIAS_TABLE_PATH } from "../../registry/domain/alias-table.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { createFileTree } from "../../registry/storage/node/file-tree.ts";
import type { Finding } from "../../registry/validate/finding.ts";
import { validateTree } from "../../registry/validate/validate-tree.ts";
import { validateFileCommands } from "../drop-in/validate-file.ts";
import { reportFinding } from "../findings.ts";
import { localCommand } from "../options.ts";

/** On a terminal, so that hundreds of one kind do not bury the others. */
const WARNINGS_OF_A_KIND = 10;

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

async function validate({ data, json }: LocalOptions & { json?: boolean }): Promise<void> {
  requireFolder(data);
  const table = join(data, ALIAS_TABLE_PATH);
  const aliasTable = existsSync(table) ? readFileSync(table) : undefined;
  const ports = { tree: createFileTree(data), clock: Date };
  const report = json
    ? await validateTree(ports, { aliasTable })
    : await output.withProgress("Checking", (onProgress) => validateTree(ports, { aliasTable, onProgress }));
  const { findings, files, errors, warnings } = report;
  if (files === 0) {
    throw new RegistryError(
      "not-found",
      `${data} has no providers/, modules/ or keys/ to check. Name the data folder with --data.`,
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
  validateFileCommands(command);
}
