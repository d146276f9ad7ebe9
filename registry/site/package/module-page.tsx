import type { ModuleFolder } from "../../docs/model.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { packageUrl } from "../../web/links.ts";
import { Empty, shortened } from "../../web/parts.tsx";
import { documentOf, LeftOut } from "./docs-state.tsx";
import type { PackageRequest } from "./frame.tsx";
import { moduleSections } from "./module-sections.tsx";
import { overviewPage, VersionNotices } from "./overview.tsx";
import { sourceLinks } from "./source-links.ts";

const INPUTS_IN_SNIPPET = 12;

/** Required inputs are listed as comments, so that the block is valid as it is copied. */
function moduleBlock(label: string, source: string, version: string, folder: ModuleFolder | undefined): string {
  const required =
    folder?.inputs.filter((input) => input.default === undefined && /^[\w-]{1,200}$/.test(input.name)) ?? [];
  const names = required.slice(0, INPUTS_IN_SNIPPET).map(({ name }) => `  # ${name} =`);
  const more = required.length > INPUTS_IN_SNIPPET ? [`  # and ${required.length - INPUTS_IN_SNIPPET} more`] : [];
  return [
    `module "${label.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_")}" {`,
    `  source  = ${JSON.stringify(source)}`,
    `  version = "${version}"`,
    ...(required.length > 0 ? ["", "  # Required inputs:", ...names, ...more] : []),
    "}",
  ].join("\n");
}

/** `path` is a submodule's or an example's folder, or empty for the module itself. */
export async function modulePage(request: PackageRequest, path: string): Promise<Page> {
  const { name, address, shown, docs } = request;
  const folders = docs?.manifest?.folders ?? [];
  const folder = folders.find((candidate) => candidate.path === path);
  const isUnknown = folders.length > 0 && !folder;
  const readme = await documentOf(request, folder?.readme);
  const urlOf = (to: string): string => packageUrl(name, shown?.version ?? "", to);
  const sections = folder
    ? moduleSections(folder, {
        folders: path ? [] : folders,
        links: await sourceLinks(request, folder, folders),
        urlOf,
      })
    : [];
  const code = (source: string, version: string): string =>
    moduleBlock(path.split("/").at(-1) || address.name, path ? `${source}//${path}` : source, version, folder);
  return overviewPage(request, {
    place: { path },
    title: path || undefined,
    status: isUnknown ? 404 : 200,
    notices: (
      <>
        {path && (
          <p class="breaking">
            <a href={urlOf("")}>{address.name}</a> / <strong>{path}</strong>
          </p>
        )}
        <VersionNotices {...request} />
        <LeftOut {...request} />
      </>
    ),
    code: path === "" || folder ? code : undefined,
    facts: { "Requires tofu": folder?.requiredVersion && <code>{shortened(folder.requiredVersion)}</code> },
    contents: sections.map(({ id, title, count }) => ({ href: `#${id}`, title, count })),
    body: folders.length > 0 && (
      <>
        {readme && <Prose document={readme} query={request.query} />}
        {sections.map(({ content }) => content)}
        {isUnknown && (
          <Empty title="No such folder">
            <p>Version {shown?.version} has no submodule or example at this address.</p>
          </Empty>
        )}
        {folder && !readme && sections.length === 0 && (
          <Empty title="Nothing to show">
            <p>It has no README, and declares nothing.</p>
          </Empty>
        )}
      </>
    ),
  });
}
