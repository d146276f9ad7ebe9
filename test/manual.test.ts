// @module-tag quick
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import ignore from "ignore";
import { expect, test } from "vitest";
import { createProgram } from "../cli/program.ts";
import { moduleVersionSchema, providerVersionSchema } from "../registry/domain/package-schema.ts";
import { settingsTable } from "../scripts/settings-page.ts";

const ROOT = resolve(import.meta.dirname, "..");
const read = (path: string) => readFileSync(resolve(ROOT, path), "utf8");
const withoutCode = (text: string) => text.replace(/^```[\s\S]*?^```/gm, "");
const IGNORED = ignore().add([read(".gitignore"), ".git"].join("\n"));
const FILES = filesUnder("");
const PAGES = FILES.filter((path) => /^docs\/.*\.md$/.test(path));

/** Sample providers have a docs folder too: in the layout that the website reads, and in the website's own tests. */
const PROVIDER_PAGE = /^docs\/(index\.md|(guides|resources|r|data-sources|functions)\/)/;
const WEBSITE_TESTS = "test/site/";

function filesUnder(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = folder + entry.name + (entry.isDirectory() ? "/" : "");
    if (IGNORED.ignores(path) || entry.isSymbolicLink()) return [];
    return entry.isDirectory() ? filesUnder(path) : [path];
  });
}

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
  const broken = ["README.md", "CHANGELOG.md", ...PAGES].flatMap((page) =>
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

test("every page that a file of the repository names exists", () => {
  const mentions = FILES.filter((file) => !file.startsWith(WEBSITE_TESTS)).flatMap((file) =>
    [...read(file).matchAll(/(?<![\w/])docs\/[\w/.-]+\.md\b/g)].map(([page]) => ({ file, page })),
  );
  expect(mentions).toContainEqual({ file: "wrangler.toml", page: "docs/operating/cloudflare.md" });
  expect(mentions.filter(({ page }) => !PAGES.includes(page) && !PROVIDER_PAGE.test(page))).toEqual([]);
});

test("the reference names every command and flag", () => {
  const [reference, dropIns] = [read("docs/reference/commands.md"), read("docs/operating/migrating.md")];
  const settings = read("docs/reference/settings.md");
  const missing = commandsUnder(createProgram()).flatMap(([name, command]) => [
    ...(reference.includes(`\`${name}`) ? [] : [name]),
    ...command.options
      .map(({ long = "" }) => long)
      .filter((flag) => name !== "serve" || !settings.includes(flag))
      .filter((flag) => !reference.includes(flag) && !new RegExp(`[ \`]${flag.slice(1)}[ \`]`).test(dropIns)),
  ]);
  expect(missing).toEqual([]);
});

test("the page of settings is up to date", () => {
  expect(read("docs/reference/settings.md"), "Run `npm run docs:settings`.").toContain(`-->\n${settingsTable()}<!--`);
});

test("the reference names every field of a version", () => {
  const fields = Object.keys({ ...providerVersionSchema.shape, ...moduleVersionSchema.shape });
  expect(fields.filter((field) => !new RegExp(`\`${field}\\??\``).test(read("docs/reference/formats.md")))).toEqual([]);
});
