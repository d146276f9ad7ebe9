import { relative } from "node:path";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { unpackTar } from "modern-tar";
import { describeFile, readFileTree } from "./file-tree.ts";
import type { GitEntry } from "./git/git-store.ts";
import { sha256 } from "./sha256.ts";

export type ModuleTree = Record<string, GitEntry>;
/** By path: a file's hash, and whether it is executable. */
export type Files = Record<string, string>;

export const calling = (source: string, name = "inner") => `module "${name}" {\n  source = "${source}"\n}\n`;
export const lfsPointer = (content: string) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(content)}\nsize ${content.length}\n`;

const FOLDERS = ["", "files/", "modules/a/", "examples/one/", ".github/"];
const NAMES = [
  "a.txt",
  "b.sh",
  "two words.txt",
  "größe.txt",
  "-rf",
  "[x].txt",
  "a.b.c",
  "n".repeat(255),
  "模".repeat(85),
];
const TEXTS = ["", "one\ntwo\n", "one\r\ntwo\n", "$Id$ and $Format:%H$\n", "\0\x01\n", "no newline"];
const TARGETS = [
  "a.txt",
  "main.tf",
  "../main.tf",
  "../../main.tf",
  "../../files",
  "files",
  "modules/a",
  "l1",
  "l2/a.txt",
  ".",
  "../..",
  "../../../x",
  "absent",
];
const PATTERNS = [
  "*",
  "*.txt",
  "*.tf",
  "/a.txt",
  ".gitattributes",
  ".git*",
  "examples",
  "modules/**",
  "**/a/*",
  "[a-b].*",
  '"two words.txt"',
  "files/",
  "?.sh",
];
const ATTRIBUTES = [
  "export-ignore",
  "export-ignore",
  "-export-ignore",
  "export-subst",
  "eol=crlf",
  "text=auto eol=crlf",
  "text=auto",
  "binary",
  "!eol",
  "ident",
];

const one = <T>(values: T[]) => fc.constantFrom(...values);
const pathOf = (names: string[], folders = FOLDERS) =>
  fc.tuple(one(folders), one(names)).map((parts) => parts.join(""));
const entry = (path: fc.Arbitrary<string>, content: fc.Arbitrary<GitEntry>) =>
  fc.tuple(path, content).map(([name, value]): ModuleTree => ({ [name]: value }));

const file = entry(
  pathOf(NAMES),
  fc.oneof(
    one(TEXTS),
    one(TEXTS).map((executable) => ({ executable })),
  ),
);
const linkIn = (folders: string[], targets: string[]) =>
  entry(
    pathOf(["l1", "l2"], folders),
    one(targets).map((target) => ({ link: target })),
  );
// An upload is refused for a broken link among the module's own files, so most links there are sound.
const link = fc.oneof(
  { weight: 1, arbitrary: linkIn(FOLDERS, TARGETS) },
  { weight: 3, arbitrary: linkIn(["examples/one/", ".github/"], TARGETS) },
  { weight: 2, arbitrary: linkIn(["files/"], ["../main.tf"]) },
);
const attributes = entry(
  pathOf([".gitattributes"], ["", "", "files/", "modules/"]),
  fc
    .array(fc.tuple(one(PATTERNS), one(ATTRIBUTES)), { minLength: 1, maxLength: 4 })
    .map((rules) => rules.map((rule) => `${rule.join(" ")}\n`).join("")),
);
const harmless = one<ModuleTree>([
  { "versions.tf": { link: "shared/versions.txt" }, "shared/versions.txt": "terraform {}\n" },
  {
    "modules/a/main.tf": { link: "../../shared/empty.tf" },
    "shared/empty.tf": "# shared\n",
    "a.tf": calling("./modules/a"),
  },
  { "b.tf": calling("./linked", "linked"), linked: { link: "modules/b" }, "modules/b/main.tf": "" },
  { "examples/one/main.tf": "this { does not parse" },
  { "modules/unused/main.tf": calling("../absent") },
  { "comment.tf": Buffer.from("# caf\xe9\n", "latin1") },
]);
const harmful = one<ModuleTree>([
  { "broken.tf": 'variable "a" {' },
  { "latin.tf": Buffer.from('locals {\n  a = "caf\xe9"\n}\n', "latin1") },
  { "gone.tf": { link: "absent" } },
  { "c.tf": calling("./c", "c"), "c/main.tf": "}" },
  { [`examples/${"n".repeat(256)}`]: "" },
]);

/** Modules with links, modes, attributes and odd names. Some cannot be used. */
export const moduleTree = fc
  .tuple(
    fc.array(file, { minLength: 3, maxLength: 10 }),
    fc.array(link, { maxLength: 3 }),
    fc.array(attributes, { maxLength: 2 }),
    fc.array(fc.oneof({ weight: 5, arbitrary: harmless }, { weight: 1, arbitrary: harmful }), { maxLength: 2 }),
  )
  .map((parts): ModuleTree => Object.assign({ "main.tf": 'output "a" {\n  value = 1\n}\n' }, ...parts.flat()));

export const filesOfFolder = (folder: string): Files =>
  Object.fromEntries(readFileTree(folder, { followsLinks: true }));

/** What a client unpacks from a tar.gz: a link is an empty file. */
async function filesOfArchive(archive: Uint8Array, root = ""): Promise<Files> {
  const entries = (await unpackTar(gunzipSync(archive))).filter(({ header }) => header.type !== "directory");
  return Object.fromEntries(
    entries.map(({ header: { name, mode = 0 }, data = new Uint8Array() }) => [
      relative(root, name),
      mode & 0o400 ? describeFile(data, mode) : "unreadable",
    ]),
  );
}

/** The files behind a download answer, or the git address that it gives. */
export async function filesServed(
  get: (path: string) => Promise<Response>,
  download: Response,
): Promise<Files | string> {
  const location = download.headers.get("x-terraform-get") ?? "";
  if (location.startsWith("git::")) return location;
  const [, path = "", root, query = ""] =
    /^(.*?\.tar\.gz)(?:\/\/([^?]*))?(\?.*?)?$/.exec(location.replace(/(\?.*)(\/\/.*)/, "$2$1")) ?? [];
  return filesOfArchive(new Uint8Array(await (await get(path + query)).arrayBuffer()), root);
}
