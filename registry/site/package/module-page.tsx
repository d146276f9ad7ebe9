import type { Child } from "hono/jsx";
import type { ModuleInput } from "../../docs/model.ts";
import { quoted } from "../../domain/errors.ts";
import { fileNameOf } from "../../domain/modules/module-paths.ts";
import type { Page } from "../../http/route.ts";
import { type Place, packageUrl } from "../../web/links.ts";
import { Notice, shortened } from "../../web/parts.tsx";
import { LeftOut, missingDocs } from "./docs-state.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { type FolderRequest, FolderSidebar, kindOfFolder, missingFolder, requiredCount } from "./module-folders.tsx";
import { moduleBlock } from "./module-snippet.ts";
import { defaultTab, FolderTabs, TABS, type Tab, tabsOf } from "./module-tabs.tsx";
import { aboutVersion, type Code, overviewPage, Usage, VersionNotices } from "./overview.tsx";

const HEADINGS = { module: "Root module", submodule: "Submodule", example: "Example" };

function codeFor({ address }: PackageRequest, path: string, inputs: ModuleInput[]): Code {
  return (source, version) =>
    moduleBlock(fileNameOf(path) || address.name, path ? `${source}//${path}` : source, version, inputs);
}

/** For a version whose docs are missing, or a module that has no version. */
function rootWithoutDocs(request: PackageRequest, place: Place): Promise<Page> {
  return overviewPage(request, {
    place,
    code: codeFor(request, "", []),
    usageHint: "Add any required inputs: they are not known without the docs.",
    facts: {},
    contents: [],
    body: undefined,
  });
}

async function folderWithoutDocs(request: PackageRequest, place: Place): Promise<Page> {
  const { name, shown, docs } = request;
  return packagePage(
    request,
    { tab: "Overview", title: place.path, place },
    <>
      <VersionNotices {...request} />
      <p class="breaking">
        Without the docs of <a href={packageUrl(name, shown?.version ?? "")}>this version</a>, it is not known whether
        it has <code>{shortened(place.path)}</code>.
      </p>
      {docs && (await missingDocs(request, docs, place))}
    </>,
  );
}

/** Such a root installs, but calling it does nothing. */
function onlyHoldsSubmodules({ folder, manifest }: FolderRequest): boolean {
  const { path, inputs, outputs, calls, resources } = folder;
  const isEmpty =
    path === "" && [inputs, outputs, calls, resources, manifest.notes].every(({ length }) => length === 0);
  return isEmpty && manifest.folders.some((other) => kindOfFolder(other.path) === "submodule");
}

/** Open on the tab that the folder opens on, folded beside the inputs, and absent from the rest. */
function usageOn(request: FolderRequest, tab: Tab): Child {
  const { folder } = request;
  const [kind, isFirst] = [kindOfFolder(folder.path), tab === defaultTab(folder)];
  if (kind === "example" || !(isFirst || tab.id === "inputs")) return undefined;
  if (onlyHoldsSubmodules(request)) {
    return (
      <Notice tone="info">
        The root module declares nothing. Use one of its submodules, which each have a snippet.
      </Notice>
    );
  }
  const hint = requiredCount(folder) > 0 ? "Fill in the required inputs." : undefined;
  return (
    <Usage
      {...request}
      noun={kind}
      code={codeFor(request, folder.path, folder.inputs)}
      hint={hint}
      isFolded={!isFirst}
    />
  );
}

async function folderPage(request: FolderRequest, place: Place): Promise<Page> {
  const { folder, manifest, query } = request;
  const asked = tabsOf(folder).find(({ id }) => id === place.query?.tab);
  const tab = asked ?? defaultTab(folder);
  const kind = kindOfFolder(folder.path);
  const before = (
    <>
      <div class="notices">
        <VersionNotices {...request} />
        <LeftOut {...request} />
      </div>
      <FolderSidebar request={request} tab={asked?.id} />
    </>
  );
  const after = await aboutVersion(
    request,
    { "Requires tofu": folder.requiredVersion && <code>{shortened(folder.requiredVersion)}</code> },
    place,
  );
  const title = [asked?.label, folder.path].filter(Boolean).join(" · ") || undefined;
  const skipTo = manifest.folders.length > 1 ? { "the submodules and examples": "folders" } : undefined;
  return packagePage(
    request,
    { tab: "Overview", title, place, columns: "module-page", before, after, skipTo },
    <>
      <h2 class={manifest.folders.length > 1 ? "folder-title" : "visually-hidden"}>
        {HEADINGS[kind]} {folder.path && <code>{folder.path}</code>}
      </h2>
      <FolderTabs request={request} current={tab} />
      {query.tab && !asked && (
        <Notice tone="info">
          This {kind} has no tab {quoted(query.tab)}, so the tab {quoted(tab.label)} is shown.
        </Notice>
      )}
      {usageOn(request, tab)}
      {await tab.content(request)}
    </>,
  );
}

/** `path` is a submodule's or an example's folder, or empty for the module itself. */
export async function modulePage(request: PackageRequest, path: string): Promise<Page> {
  const { shown, docs, query } = request;
  const tab = TABS.find(({ id }) => id === query.tab?.toLowerCase())?.id;
  const place = { path, query: tab ? { tab } : undefined };
  const manifest = docs?.manifest;
  if (!shown || !manifest?.folders.length) return (path ? folderWithoutDocs : rootWithoutDocs)(request, place);
  const folder = manifest.folders.find((candidate) => candidate.path === path);
  if (folder) return folderPage({ ...request, shown, manifest, folder }, place);
  const content = [<LeftOut {...request} />, await missingFolder({ ...request, shown, manifest }, place)];
  return packagePage(request, { tab: "Overview", title: "No such folder", status: 404, place }, content);
}
