import type { ModuleFolder } from "../../docs/model.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { packageUrl } from "../../web/links.ts";
import { Empty, Facts, Time } from "../../web/parts.tsx";
import { docsOf, documentOf, LeftOut, MissingDocs, REFRESH_WHILE_WAITING } from "./docs-state.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { moduleSections } from "./module-sections.tsx";
import { Advice, RecentVersions, Usage } from "./overview-parts.tsx";
import { sourceLinks } from "./source-links.ts";
import { VersionTable } from "./versions-page.tsx";

const VERSIONS_WITHOUT_DOCS = 10;
const INPUTS_IN_SNIPPET = 12;

/** Required inputs are listed as comments, so that the block is valid as it is copied. */
function moduleBlock(label: string, source: string, version: string, folder: ModuleFolder | undefined): string {
  const required = folder?.inputs.filter((input) => input.default === undefined && /^[\w-]+$/.test(input.name)) ?? [];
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
  const { subject, shown } = request;
  const docs = await docsOf(request);
  const folders = docs?.state === "stored" ? docs.manifest.folders : [];
  const folder = folders.find((candidate) => candidate.path === path);
  const isUnknown = folders.length > 0 && !folder;
  const readme = await documentOf(request, docs, folder?.readme);
  const urlOf = (to: string): string => packageUrl(subject.name, shown?.version ?? "", to);
  const sections = folder
    ? moduleSections(folder, {
        folders: path ? [] : folders,
        links: await sourceLinks(request, folder, folders),
        urlOf,
      })
    : [];
  const code = (source: string, version: string): string =>
    moduleBlock(path.split("/").at(-1) || subject.address.name, path ? `${source}//${path}` : source, version, folder);
  const refreshSeconds = docs?.state === "waiting" ? REFRESH_WHILE_WAITING : undefined;
  return packagePage(
    request,
    { tab: "Overview", within: path, title: path || undefined, status: isUnknown ? 404 : 200, refreshSeconds },
    <div class="overview">
      <div class="advice">
        {path && (
          <p class="crumbs">
            <a href={urlOf("")}>{subject.address.name}</a> / <strong>{path}</strong>
          </p>
        )}
        <Advice request={request} />
        <LeftOut docs={docs} />
      </div>
      <aside aria-label="About this version">
        {(path === "" || folder) && <Usage request={request} code={code} />}
        <Facts
          facts={{
            Listed: shown?.discovered && <Time at={shown.discovered} />,
            "Requires tofu": folder?.requiredVersion && <code>{folder.requiredVersion}</code>,
          }}
        />
        {folder && <RecentVersions request={request} />}
      </aside>
      <div class="body">
        {sections.length > 0 && (
          <nav class="contents" aria-label="On this page">
            {sections.map(({ id, title, count }) => (
              <a href={`#${id}`}>
                <strong>{count}</strong> {count === 1 ? title.slice(0, -1) : title}
              </a>
            ))}
          </nav>
        )}
        {readme && <Prose document={readme} />}
        {sections.map(({ id, title, content }) => (
          <section id={id}>
            <h2>{title}</h2>
            {content}
          </section>
        ))}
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
        {folders.length === 0 && (
          <VersionTable request={request} versions={subject.versions.slice(0, VERSIONS_WITHOUT_DOCS)} brief />
        )}
        {docs && docs.state !== "stored" && <MissingDocs request={request} docs={docs} within={path} />}
      </div>
    </div>,
  );
}
