import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { isExample } from "../../docs/doc-files.ts";
import type { ModuleFolder } from "../../docs/model.ts";
import { Prose } from "../../docs/prose.tsx";
import { formatNumber } from "../../web/parts.tsx";
import { documentOf } from "./docs-state.tsx";
import { CodeLink, codeTab } from "./module-code.tsx";
import { declarationsTab } from "./module-declarations.tsx";
import { dependenciesTab, resourcesTab } from "./module-dependencies.tsx";
import { type FolderRequest, folderUrl, requiredCount } from "./module-folders.tsx";

export interface Tab {
  /** The value of `?tab=`. */
  id: string;
  label: string;
  /** Without it, every folder has the tab. */
  isIn?(folder: ModuleFolder): boolean;
  count?(folder: ModuleFolder): number | undefined;
  content(request: FolderRequest): Promise<Child>;
}

async function readmeTab(request: FolderRequest): Promise<Child> {
  const { folder, query } = request;
  const readme = await documentOf(request, folder.readme);
  return [isExample(folder.path) && <CodeLink {...request} />, readme && <Prose document={readme} query={query} />];
}

export const TABS: Tab[] = [
  { id: "readme", label: "README", isIn: ({ readme }) => readme !== undefined, content: readmeTab },
  {
    id: "code",
    label: "Code",
    isIn: ({ path }) => isExample(path),
    count: ({ code }) => code?.length,
    content: codeTab,
  },
  {
    id: "inputs",
    label: "Inputs",
    count: ({ inputs }) => inputs.length,
    content: (request) => declarationsTab(request, "input"),
  },
  {
    id: "outputs",
    label: "Outputs",
    count: ({ outputs }) => outputs.length,
    content: (request) => declarationsTab(request, "output"),
  },
  {
    id: "dependencies",
    label: "Dependencies",
    count: ({ providers, calls }) => providers.length + calls.length,
    content: dependenciesTab,
  },
  { id: "resources", label: "Resources", count: ({ resources }) => resources.length, content: resourcesTab },
];

export const tabsOf = (folder: ModuleFolder): Tab[] => TABS.filter(({ isIn }) => isIn?.(folder) ?? true);

/** The first that has anything to show. */
export function defaultTab(folder: ModuleFolder): Tab {
  const tabs = tabsOf(folder);
  return tabs.find(({ count }) => count?.(folder) !== 0) ?? (tabs[0] as Tab);
}

export function FolderTabs({ request, current }: { request: FolderRequest; current: Tab }): JSX.Element {
  const { folder } = request;
  return (
    <nav class="folder-tabs" aria-label="This folder">
      {tabsOf(folder).map(({ id, label, count }) => {
        const total = count?.(folder);
        return (
          <a
            href={folderUrl(request, folder.path, id === "readme" ? undefined : id)}
            aria-current={id === current.id ? "page" : undefined}
          >
            {label}{" "}
            {total !== undefined && (
              <span>
                {formatNumber(total)}
                {id === "inputs" && total > 0 && `, ${formatNumber(requiredCount(folder))} required`}
              </span>
            )}
          </a>
        );
      })}
    </nav>
  );
}
