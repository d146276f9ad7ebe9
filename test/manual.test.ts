import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../cli/program.ts";
import { moduleVersionSchema, providerVersionSchema } from "../registry/domain/package-file.ts";

const ROOT = resolve(import.meta.dirname, "..");
const read = (path: string) => readFileSync(resolve(ROOT, path), "utf8");
const withoutCode = (text: string) => text.replace(/^```[\s\S]*?^```/gm, "");
const PAGES = readdirSync(join(ROOT, "docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

function anchorsOf(path: string) {
  return [...withoutCode(read(path)).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function commandsUnder(parent: Command, prefix = ""): [string, Command][] {
  return parent.commands.flatMap((command) => [
    [prefix + command.name(), command] as [string, Command],
    ...commandsUnder(command, `${prefix}${command.name()} `),
  ]);
}

test("every link leads to a page and a heading, and the README to every page", () => {
  const broken = ["README.md", ...PAGES].flatMap((page) =>
    [...withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? resolve(ROOT, dirname(page), path) : resolve(ROOT, page);
        return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
  expect(PAGES.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("the reference names every command and flag", () => {
  const [reference, dropIns] = [read("docs/reference/commands.md"), read("docs/operating/migrating.md")];
  const missing = commandsUnder(createProgram()).flatMap(([name, command]) => [
    ...(reference.includes(`\`${name}`) ? [] : [name]),
    ...command.options
      .map(({ long = "" }) => long)
      .filter((flag) => !reference.includes(flag) && !new RegExp(`[ \`]${flag.slice(1)}[ \`]`).test(dropIns)),
  ]);
  expect(missing).toEqual([]);
});

test("the reference names every field of a version", () => {
  const fields = Object.keys({ ...providerVersionSchema.shape, ...moduleVersionSchema.shape });
  expect(fields.filter((field) => !new RegExp(`\`${field}\\??\``).test(read("docs/reference/formats.md")))).toEqual([]);
});
