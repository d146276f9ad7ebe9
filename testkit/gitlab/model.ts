import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { GitEntry } from "../git/git-store.ts";
import { History } from "../git/history.ts";

export type Visibility = "public" | "internal" | "private";
/** Who may use one feature of a project: everyone who sees it, or only its members. */
export type Access = "enabled" | "private";
export type Content = Uint8Array | string;

export interface Namespace {
  id: number;
  kind: "group" | "user";
  fullPath: string;
}

export interface Link {
  id: number;
  name: string;
  url: string;
}

export interface Release {
  tag: string;
  createdAt: number;
  /** The author's choice. One in the future makes an upcoming release. */
  releasedAt: number;
  links: Link[];
}

export interface PackageFile {
  id: number;
  name: string;
  content: Content;
  createdAt: number;
}

export interface GenericPackage {
  id: number;
  name: string;
  version: string;
  createdAt: number;
  /** A hidden package is in no list, and still downloads. */
  isHidden?: boolean;
  /** Oldest first. A name may come several times, and the newest is served. */
  files: PackageFile[];
}

export interface ProjectOptions {
  visibility?: Visibility;
  description?: string;
  /** Counts only when the outermost namespace is new. Default: "group". */
  ownerKind?: Namespace["kind"];
  /** A repository that already exists, which is only read. */
  gitDirectory?: string;
}

export interface ReleaseOptions {
  /**
   * Where goreleaser puts the files. `uploads` is its default, `legacy-uploads` what it linked to before 2.2, and
   * `packages` its `use_package_registry`.
   */
  storage?: "uploads" | "legacy-uploads" | "packages";
  releasedAt?: number;
}

/** As the Go client escapes a segment. */
const escaped = (segment: string): string => encodeURIComponent(segment).replaceAll(".", "%2E");

export class Project {
  readonly id: number;
  readonly createdAt = Date.now();
  readonly description: string | null;
  fullPath = "";
  visibility: Visibility;
  repositoryAccess: Access = "enabled";
  packagesAccess: Access = "enabled";
  isMarkedForDeletion = false;
  /** Groups that the project is shared with, by path. */
  readonly sharedWith = new Set<string>();
  readonly releases = new Map<string, Release>();
  /** By `SECRET/NAME`. One from before GitLab 17.1 is also served under the project's path. */
  readonly uploads = new Map<string, { content: Content; isLegacy: boolean }>();
  packages: GenericPackage[] = [];
  /** By `JOB/PATH`. */
  readonly artifacts = new Map<string, Content>();
  readonly history: History;
  readonly #model: Model;
  readonly #gitDirectory: string | undefined;

  constructor(model: Model, fullPath: string, options: ProjectOptions) {
    this.#model = model;
    this.#gitDirectory = options.gitDirectory;
    this.id = model.nextId();
    this.visibility = options.visibility ?? "public";
    this.description = options.description ?? null;
    this.history = new History(join(model.directory, `${this.id}.git`), this.id);
    model.claimPath(this, fullPath, options.ownerKind);
  }

  get name(): string {
    return this.fullPath.replace(/^.*\//, "");
  }

  get namespace(): Namespace {
    return this.#model.ensureNamespace(this.fullPath.replace(/\/[^/]*$/, ""));
  }

  get url(): string {
    return `${this.#model.url}/${this.fullPath}`;
  }

  gitDirectory(): string {
    return this.#gitDirectory ?? this.history.gitDirectory();
  }

  commit(files: Record<string, GitEntry>, options?: { replacesAll?: boolean }): string {
    return this.history.commit(files, options).sha;
  }

  /** Creates or moves a tag to the newest commit, and returns the commit's id. */
  tag(name: string, options?: { annotated?: boolean }): string {
    const commit = this.history.head ?? this.history.commit({ "README.md": `# ${this.name}\n` });
    this.history.tag(name, commit, options);
    return commit.sha;
  }

  /** As on GitLab, the tag's release goes with it, and the files that it linked to stay. */
  deleteTag(name: string): void {
    this.history.tags.delete(name);
    this.releases.delete(name);
  }

  /** Does what goreleaser does: makes the release if there is none, then stores each file and links to it. */
  release(tag: string, files: Record<string, Content> = {}, options: ReleaseOptions = {}): Release {
    if (!this.#gitDirectory && !this.history.tags.has(tag)) this.tag(tag);
    const { storage = "uploads", releasedAt = Date.now() } = options;
    const release = this.releases.get(tag) ?? { tag, createdAt: Date.now(), releasedAt, links: [] };
    this.releases.set(tag, release);
    for (const [name, content] of Object.entries(files)) {
      const url =
        storage === "packages"
          ? this.publishFile(tag.replace(/^v/, ""), name, content)
          : this.upload(name, content, storage === "legacy-uploads");
      this.link(release, name, url);
    }
    return release;
  }

  /** Adds a link, or changes the URL of the one with that name. */
  link(release: Release, name: string, url: string): void {
    const link = release.links.find((candidate) => candidate.name === name);
    if (link) link.url = url;
    else release.links.push({ id: this.#model.nextId(), name, url });
  }

  /** Returns the file's URL. */
  upload(name: string, content: Content, isLegacy = false): string {
    const secret = randomBytes(16).toString("hex");
    this.uploads.set(`${secret}/${name}`, { content, isLegacy });
    return `${isLegacy ? this.url : `${this.#model.url}/-/project/${this.id}`}/uploads/${secret}/${name}`;
  }

  /** Puts a file into the generic package that is named for the project, and returns its URL. */
  publishFile(version: string, name: string, content: Content): string {
    let generic = this.packages.find((other) => other.name === this.name && other.version === version);
    if (!generic) {
      generic = { id: this.#model.nextId(), name: this.name, version, createdAt: Date.now(), files: [] };
      this.packages.push(generic);
    }
    generic.files.push({ id: this.#model.nextId(), name, content, createdAt: Date.now() });
    const path = [this.name, version, name].map(escaped).join("/");
    return `${this.#model.url}/api/v4/projects/${escaped(this.fullPath)}/packages/generic/${path}`;
  }

  /** The links of its releases stay as they are. */
  rename(fullPath: string): void {
    this.#model.claimPath(this, fullPath);
  }

  /** GitLab keeps the project for some days, under a name that frees its own. */
  markForDeletion(): void {
    this.isMarkedForDeletion = true;
    this.rename(`${this.fullPath}-deletion_scheduled-${this.id}`);
  }

  delete(): void {
    this.#model.projects.delete(this.id);
  }
}

/** Namespaces, and which project each path leads to. Paths match in any case. */
export class Model {
  url = "";
  readonly directory: string;
  readonly projects = new Map<number, Project>();
  readonly namespaces = new Map<string, Namespace>();
  /** Former paths stay here, as redirects, until another project claims them. */
  readonly #idByPath = new Map<string, number>();
  #lastId = 100;

  constructor(directory: string) {
    this.directory = directory;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  ensureNamespace(fullPath: string, kind: Namespace["kind"] = "group"): Namespace {
    if (fullPath.includes("/")) this.ensureNamespace(fullPath.replace(/\/[^/]*$/, ""));
    const namespace = this.namespaces.get(fullPath.toLowerCase()) ?? { id: this.nextId(), kind, fullPath };
    this.namespaces.set(fullPath.toLowerCase(), namespace);
    return namespace;
  }

  findNamespace(idOrPath: string, kind: Namespace["kind"]): Namespace | undefined {
    const namespace = /^\d+$/.test(idOrPath)
      ? [...this.namespaces.values()].find(({ id }) => id === Number(idOrPath))
      : this.namespaces.get(idOrPath.toLowerCase());
    return namespace?.kind === kind ? namespace : undefined;
  }

  findProject(idOrPath: string): { project: Project; moved: boolean } | undefined {
    const [path, isId] = [idOrPath.toLowerCase(), /^\d+$/.test(idOrPath)];
    const project = this.projects.get(isId ? Number(path) : (this.#idByPath.get(path) ?? 0));
    return project && { project, moved: !isId && project.fullPath.toLowerCase() !== path };
  }

  claimPath(project: Project, fullPath: string, ownerKind?: Namespace["kind"]): void {
    if (!fullPath.includes("/")) throw new Error(`Expected group/name, got ${fullPath}`);
    if (this.findProject(fullPath)?.moved === false) throw new Error(`${fullPath} already exists`);
    this.ensureNamespace(fullPath.replace(/\/[^/]*$/, ""), ownerKind);
    project.fullPath = fullPath;
    this.#idByPath.set(fullPath.toLowerCase(), project.id);
    this.projects.set(project.id, project);
  }
}
