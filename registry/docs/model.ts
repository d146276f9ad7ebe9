import { GIB, MIB } from "../domain/limits.ts";

/** Stated in docs/using/website.md. */
export const DOCS_LIMITS = {
  archiveBytes: 256 * MIB,
  unpackedBytes: 2 * GIB,
  archiveEntries: 200_000,
  markdownFileBytes: 6 * MIB,
  codeFileBytes: MIB,
  textBytes: 48 * MIB,
  codeBytes: 12 * MIB,
  files: 6000,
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

export interface ModuleFacts {
  inputs: { name: string; type?: string; description?: string; default?: string; sensitive?: boolean }[];
  outputs: { name: string; description?: string; sensitive?: boolean }[];
  providers: { name: string; source: string; version?: string }[];
  calls: { name: string; source: string; version?: string }[];
  resources: { mode: string; type: string; name: string }[];
  requiredVersion?: string;
}

export interface ModuleFolder extends ModuleFacts {
  /** Empty for the root, else such as `modules/x` or `examples/y`. */
  path: string;
  readme?: StoredText;
}

/** What was read from one version's source. It is stored by its hash, as is the bundle of texts. */
export interface DocsManifest {
  /** The tag or commit. */
  ref: string;
  bundle: string;
  readme?: StoredText;
  pages: DocPage[];
  folders: ModuleFolder[];
  /** What was left out, and why. */
  notes: string[];
}
