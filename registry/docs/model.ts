import { GIB, KIB, MIB } from "../domain/limits.ts";

/** Stated in docs/reference/package-docs.md. */
export const DOCS_LIMITS = {
  archiveBytes: 256 * MIB,
  unpackedBytes: 2 * GIB,
  archiveEntries: 200_000,
  markdownFileBytes: 6 * MIB,
  codeFileBytes: MIB,
  textBytes: 96 * MIB,
  codeBytes: 12 * MIB,
  files: 15_000,
  /** Of the examples' files other than configuration. */
  exampleFileBytes: 64 * KIB,
  exampleBytes: 4 * MIB,
  exampleFiles: 1000,
  /** Of a type, a default or a description, in characters. */
  valueLength: 60_000,
} as const;

export const DOC_CATEGORIES = {
  overview: "Overview",
  guides: "Guides",
  resources: "Resources",
  "data-sources": "Data sources",
  "ephemeral-resources": "Ephemeral resources",
  "list-resources": "List resources",
  actions: "Actions",
  functions: "Functions",
} as const;

export type DocCategory = keyof typeof DOC_CATEGORIES;

/** One Markdown file: where it was in the repository, and where its gzipped text is in the bundle. */
export interface StoredText {
  path: string;
  offset: number;
  length: number;
}

export interface DocPage extends StoredText {
  category: DocCategory;
  slug: string;
  title: string;
  subcategory?: string;
}

export interface ModuleOutput {
  name: string;
  description?: string;
  sensitive?: boolean;
  ephemeral?: boolean;
  /** The author's reason. */
  deprecated?: string;
}

/** `type`, `default` and `condition` are expressions as they are written. An input without a default is required. */
export interface ModuleInput extends ModuleOutput {
  type?: string;
  default?: string;
  nullable?: false;
  validations?: { condition: string; message?: string }[];
}

/** The argument that gives a resource or a module call several instances. */
export type Repetition = "count" | "for_each";

export interface ModuleFacts {
  inputs: ModuleInput[];
  outputs: ModuleOutput[];
  /** `aliases` are the `configuration_aliases` that a caller must pass. */
  providers: { name: string; source: string; version?: string; aliases?: string[] }[];
  calls: { name: string; source: string; version?: string; repetition?: Repetition }[];
  resources: { mode: string; type: string; name: string; repetition?: Repetition }[];
  requiredVersion?: string;
  /** Its `moved` blocks, and its `removed` blocks, which have no `to`. Absent before format 2. */
  moves?: { from: string; to?: string; destroy?: boolean }[];
}

export interface ModuleFolder extends ModuleFacts {
  /** Empty for the root, else such as `modules/x` or `examples/y`. */
  path: string;
  readme?: StoredText;
  /** An example's configuration files, and then the others that it needs, also from its subfolders. Absent before format 2. */
  code?: StoredText[];
}

/** Raised when more is read from a source. A manifest of an earlier format is still shown. */
export const DOCS_FORMAT = 2;

/** What was read from one version's source. It is stored by its hash, as is the bundle of texts. */
export interface DocsManifest {
  /** Absent in format 1. */
  format?: number;
  /** The tag or commit. */
  ref: string;
  bundle: string;
  readme?: StoredText;
  pages: DocPage[];
  folders: ModuleFolder[];
  /** What was left out, and why. */
  notes: string[];
}
