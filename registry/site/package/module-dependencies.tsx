import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { DocCategory, ModuleFolder } from "../../docs/model.ts";
import { clipped } from "../../domain/errors.ts";
import { isLocalSource } from "../../domain/modules/module-paths.ts";
import { fitting, PAGE_BYTES, SHOWN_LENGTH } from "../../web/page-size.ts";
import { Empty, shortened, Table } from "../../web/parts.tsx";
import { CountedTitle, Filter, Filtered, Group, ROWS_SHOWN } from "./module-filter.tsx";
import type { FolderRequest } from "./module-folders.tsx";
import { sourceLinks } from "./source-links.ts";

type Resource = ModuleFolder["resources"][number];

const MODES: Record<string, { title: string; category: DocCategory }> = {
  resource: { title: "Resources", category: "resources" },
  data: { title: "Data sources", category: "data-sources" },
  ephemeral: { title: "Ephemeral resources", category: "ephemeral-resources" },
};

export async function dependenciesTab(request: FolderRequest): Promise<Child> {
  const { folder, manifest } = request;
  const links = await sourceLinks(request, folder, manifest.folders);
  const table = (id: string, title: string, entries: ModuleFolder["calls"]): Child =>
    entries.length > 0 && (
      <section id={id}>
        <CountedTitle title={title} count={entries.length} />
        <Table
          total={entries.length}
          bytes={PAGE_BYTES.moduleList}
          head={["Name", "Source", "Version"]}
          rows={entries
            .slice(0, ROWS_SHOWN)
            .map(({ name, source, version }) => [
              <span class="version">{shortened(name)}</span>,
              links.has(source) ? (
                <a href={links.get(source)}>{shortened(source)}</a>
              ) : (
                <code>{shortened(source)}</code>
              ),
              version ? (
                <code>{shortened(version)}</code>
              ) : (
                <span class="muted">{isLocalSource(source) ? "as this module" : "any"}</span>
              ),
            ])}
        />
      </section>
    );
  return (
    <>
      <section id="engine">
        <h3>OpenTofu or Terraform</h3>
        <p>{folder.requiredVersion ? <code>{shortened(folder.requiredVersion)}</code> : "Any version."}</p>
      </section>
      {table("required-providers", "Required providers", folder.providers)}
      {table("module-calls", "Module calls", folder.calls)}
    </>
  );
}

const addressOf = ({ mode, type, name }: Resource): string =>
  clipped(`${mode === "resource" ? "" : `${mode}.`}${type}.${name}`, SHOWN_LENGTH);

/** Each links to its docs, if its provider has a page here. */
export async function resourcesTab(request: FolderRequest): Promise<Child> {
  const { folder, query } = request;
  if (folder.resources.length === 0) {
    return (
      <Empty title="No resources">
        It declares none itself{folder.calls.length > 0 && ", but the modules that it calls may"}.
      </Empty>
    );
  }
  const links = await sourceLinks(request, { ...folder, calls: [] }, []);
  const providers = new Map(folder.providers.map(({ name, source }) => [name, links.get(source)]));
  const filter = new Filter("filter", query.filter);
  function item(resource: Resource): JSX.Element {
    const [prefix = "", ...rest] = resource.type.split("_");
    const [provider, address] = [providers.get(prefix), addressOf(resource)];
    const page = `${MODES[resource.mode]?.category}/${encodeURIComponent(rest.join("_") || prefix)}?q=${encodeURIComponent(resource.type)}`;
    return (
      <li {...filter.attributes(address)}>
        {provider ? <a href={`${provider}/latest/docs/${page}`}>{address}</a> : address}
      </li>
    );
  }
  const list = filter.apply(folder.resources, addressOf, (some) => fitting(some, 2 * PAGE_BYTES.moduleList, item));
  return (
    <Filtered list={list} noun="resources" tab="resources">
      {Object.entries(MODES).map(([mode, { title }]) => {
        const isMember = (resource: Resource): boolean => resource.mode === mode;
        const heading = <CountedTitle title={title} count={folder.resources.filter(isMember).length} />;
        return <Group list={list} class="resources" isMember={isMember} title={heading} />;
      })}
    </Filtered>
  );
}
