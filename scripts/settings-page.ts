// Rewrites the table in docs/reference/settings.md from SETTINGS. Run it with `npm run docs:settings`.
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { flagOf, type Setting, variablesOf } from "../registry/domain/settings.ts";
import { SETTINGS } from "../registry/settings.ts";

const PAGE = resolve(import.meta.dirname, "../docs/reference/settings.md");
const GENERATED = /(?<=<!-- Generated.*-->\n)[\s\S]*(?=<!-- End of generated)/;

const code = (text: string | undefined): string => (text ? `\`${text}\`` : "");

function rowOf([key, setting]: [string, Setting]): string {
  const { type, help, separator, hasFlag, nodeOnly } = setting;
  const flag = [flagOf(key), type.placeholder?.toUpperCase()].join(" ").trim();
  const cells = [
    hasFlag === false
      ? ""
      : [flag, ...(setting.default === "true" ? [`--no-${flag.slice(2)}`] : [])].map(code).join(", "),
    variablesOf(key, setting).map(code).join(", "),
    code(setting.default),
    nodeOnly ? "no" : "yes",
    separator ? `${help}; a list` : help,
  ];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
}

export function settingsTable(): string {
  const rows = Object.entries<Setting>(SETTINGS).map(rowOf);
  return ["", "| Flag | Variable | Default | Worker | Sets |", "|---|---|---|---|---|", ...rows, "", ""].join("\n");
}

if (process.argv[1] === import.meta.filename) {
  writeFileSync(PAGE, readFileSync(PAGE, "utf8").replace(GENERATED, settingsTable));
}
