import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { DescribedVersion } from "../../catalog/describe-package.ts";
import { isExample } from "../../docs/doc-files.ts";
import type { DocsManifest, ModuleFolder } from "../../docs/model.ts";
import { escapeHtml } from "../../web/highlight.ts";
import { type Place, packageUrl, placeUrl } from "../../web/links.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { counted, formatNumber, shortened } from "../../web/parts.tsx";
import type { PackageRequest } from "./frame.tsx";
import { findElsewhere, MissingPlace } from "./missing-place.tsx";
import { CountedTitle, Filter, Filtered, Group } from "./module-filter.tsx";
import { isRequired } from "./module-snippet.ts";

const FILTERED_FROM = 12;

/** A request for a version of a module whose docs are stored. */
export interface ModuleRequest extends PackageRequest {
  shown: DescribedVersion;
  manifest: DocsManifest;
}

export interface FolderRequest extends ModuleRequest {
  folder: ModuleFolder;
}

export function kindOfFolder(path: string): "module" | "submodule" | "example" {
  return path === "" ? "module" : isExample(path) ? "example" : "submodule";
}

export function folderUrl({ name, shown }: ModuleRequest, path: string, tab?: string): string {
  return placeUrl(name, shown.version, { path, query: tab ? { tab } : undefined });
}

export const requiredCount = ({ inputs }: ModuleFolder): number => inputs.filter(isRequired).length;

const foldersOfKind = ({ folders }: DocsManifest, kind: string): ModuleFolder[] =>
  folders.filter(({ path }) => kindOfFolder(path) === kind);

/** Every folder of the version. `tab` is the one to stay on while it is filtered. */
export function FolderList({
  request,
  current,
  tab,
}: {
  request: ModuleRequest;
  current?: string;
  tab?: string;
}): JSX.Element {
  const filter = new Filter("folders", request.query.folders);
  const labelOf = ({ path }: ModuleFolder): string => path.replace(/^(modules|examples)\//, "") || "Root module";
  const textOf = (folder: ModuleFolder): string => folder.path || labelOf(folder);
  function item(folder: ModuleFolder): JSX.Element {
    const count = requiredCount(folder);
    return (
      <li {...filter.attributes(textOf(folder))}>
        <a href={folderUrl(request, folder.path)} aria-current={folder.path === current ? "true" : undefined}>
          <span>{raw(escapeHtml(labelOf(folder)).replace(/[_/]/g, "$&<wbr>"))}</span>{" "}
          <span class={count > 0 ? "needs some" : "needs"}>{formatNumber(count)} required</span>
        </a>
      </li>
    );
  }
  const kinds = { module: "", submodule: "Submodules", example: "Examples" };
  const ordered = Object.keys(kinds).flatMap((kind) => foldersOfKind(request.manifest, kind));
  const list = filter.apply(ordered, textOf, (some) => fitting(some, 2 * PAGE_BYTES.moduleList, item));
  return (
    <nav class="folders" id="folders" aria-label="Submodules and examples" tabindex={-1}>
      <Filtered list={list} noun="folders" tab={tab} least={FILTERED_FROM}>
        {Object.entries(kinds).map(([kind, title]) => (
          <Group
            list={list}
            class="folder-list"
            isMember={({ path }) => kindOfFolder(path) === kind}
            title={title && <CountedTitle title={title} count={foldersOfKind(request.manifest, kind).length} />}
          />
        ))}
      </Filtered>
    </nav>
  );
}

/** It starts folded, for a phone. A wide screen's styles show it anyway. */
export function FolderSidebar({ request, tab }: { request: FolderRequest; tab?: string }): JSX.Element | null {
  const { manifest, folder, query } = request;
  if (manifest.folders.length < 2) return null;
  const counts = ["submodule", "example"].flatMap((kind) => {
    const { length } = foldersOfKind(manifest, kind);
    return length > 0 ? counted(length, kind) : [];
  });
  return (
    <details class="sidebar" open={query.folders !== undefined} data-folds="56rem">
      <summary>{counts.join(" and ")}</summary>
      <h2 class="visually-hidden">Folders</h2>
      <FolderList request={request} current={folder.path} tab={tab} />
    </details>
  );
}

/** Says that the version lacks a folder, which other version has it, and what this one has. */
export async function missingFolder(request: ModuleRequest, place: Place): Promise<Child> {
  const { name, manifest, shown, latest } = request;
  const other = await findElsewhere(request, ({ folders }) => folders.find(({ path }) => path === place.path));
  return (
    <>
      <MissingPlace
        noun={/^(modules|examples)\//.test(place.path) ? kindOfFolder(place.path) : "folder"}
        version={shown.version}
        latest={latest?.version}
        other={other && { version: other.version, url: placeUrl(name, other.version, place) }}
        mayBeLeftOut={manifest.notes.some((note) => note.startsWith(`${place.path}/`) || /^\d+ more /.test(note))}
        actions={<a href={packageUrl(name, shown.version)}>Overview of {shown.version}</a>}
      >
        <code>{shortened(place.path)}</code> is not among its submodules and examples.
      </MissingPlace>
      <h2>What version {shown.version} has</h2>
      <FolderList request={request} />
    </>
  );
}
