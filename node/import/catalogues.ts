import * as z from "zod";
import { type Address, spellingOf } from "../../registry/domain/address.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { canonicalVersion } from "../../registry/domain/version.ts";
import { discoverySchema, timeOf } from "../../registry/net/documents.ts";
import type { RegistryClient } from "../../registry/net/registry-client.ts";
import { RemoteError, unlessMissingThere } from "../../registry/net/remote.ts";
import { namespacePackagesSchema } from "../../registry/search/namespace-packages.ts";

// The protocols list no packages and date no version. Each product has an API of its own for that.

const PAGE_SIZE = 100;
/** Stated in docs/reference/limits.md. */
const MOST_PAGES = 1000;

export interface Catalogue {
  /** Their addresses, as that registry spells them. */
  packagesIn(namespace: string): Promise<string[]>;
  /** In milliseconds, by canonical version. */
  datesOf?(address: Address): Promise<Map<string | undefined, number | undefined>>;
}

/** `read` gets the page's number or offset. A page with nothing new is the last, whatever it says. */
async function allPages<T>(
  first: number,
  read: (at: number) => Promise<[T[], number | null | undefined]>,
): Promise<T[]> {
  const found = new Map<string, T>();
  for (let [at, pages] = [first, 0]; pages < MOST_PAGES; pages++) {
    const [before, [items, next]] = [found.size, await read(at)];
    for (const item of items) found.set(JSON.stringify(item), item);
    if (!next || found.size === before) return [...found.values()];
    at = next;
  }
  throw new RegistryError("too-large", `Its list has over ${MOST_PAGES} pages. Name the packages instead.`);
}

const text = z.string().nullish();
const gitLabPage = z.array(z.object({ name: z.string(), version: text, created_at: text, status: text }));

/** https://docs.gitlab.com/api/packages/ A package there is one version of a module, and is named NAME/SYSTEM. */
function gitLab(client: RegistryClient, api: string): Catalogue {
  const lists = new Map<string, z.infer<typeof gitLabPage>>();
  async function installable(group: string): Promise<z.infer<typeof gitLabPage>> {
    const packages =
      lists.get(group) ??
      (await allPages(1, async (page) => {
        const query = `package_type=terraform_module&per_page=${PAGE_SIZE}&page=${page}`;
        return [await client.json(`${api}groups/${group}/packages?${query}`, gitLabPage), page + 1];
      }));
    lists.set(group, packages);
    return packages.filter(({ status }) => status !== "error");
  }
  return {
    packagesIn: async (group) => (await installable(group)).map(({ name }) => `${group}/${name}`),
    async datesOf(address) {
      const [group = "", ...rest] = spellingOf(address).split("/");
      const own = (await installable(group)).filter(({ name }) => name.toLowerCase() === rest.join("/").toLowerCase());
      return new Map(own.map(({ version, created_at }) => [canonicalVersion(version ?? ""), timeOf(created_at ?? "")]));
    },
  };
}

const hcpAttributes = z.object({
  name: text,
  provider: text,
  version: text,
  "registry-name": text,
  "created-at": text,
});
const hcpPage = z.object({
  data: z.array(z.object({ attributes: hcpAttributes })),
  meta: z.object({ pagination: z.object({ "next-page": z.number().nullish() }).optional() }).optional(),
});

/** https://developer.hashicorp.com/terraform/cloud-docs/api-docs/private-registry/modules */
function hcpTerraform(client: RegistryClient, api: string): Catalogue {
  const list = (path: string): Promise<z.infer<typeof hcpAttributes>[]> =>
    allPages(1, async (page) => {
      const query = new URLSearchParams({ "page[size]": String(PAGE_SIZE), "page[number]": String(page) });
      const { data, meta } = await client.json(`${api}organizations/${path}?${query}`, hcpPage);
      return [data.map(({ attributes }) => attributes), meta?.pagination?.["next-page"]];
    });
  return {
    async packagesIn(organization) {
      const modules = await list(`${organization}/registry-modules`);
      // Older releases of Terraform Enterprise have no providers.
      const providers = (await list(`${organization}/registry-providers`).catch(unlessMissingThere)) ?? [];
      // A public one is only a pointer to the public registry's package.
      return [...modules, ...providers]
        .filter((found) => found["registry-name"] !== "public")
        .map(({ name, provider }) => [organization, name, provider].filter(Boolean).join("/"));
    },
    async datesOf({ kind, namespace, name }) {
      if (kind === "module") return new Map();
      const versions = await list(`${namespace}/registry-providers/private/${namespace}/${name}/versions`);
      return new Map(versions.map((one) => [canonicalVersion(one.version ?? ""), timeOf(one["created-at"] ?? "")]));
    },
  };
}

const modulesPage = z.object({
  modules: z.array(z.object({ namespace: z.string(), name: z.string(), provider: z.string() })),
  meta: z.object({ next_offset: z.number().nullish() }).optional(),
});

/** https://developer.hashicorp.com/terraform/registry/api-docs#list-modules */
async function listedModules(client: RegistryClient, service: string, namespace: string): Promise<string[]> {
  const modules = await allPages(0, async (offset) => {
    const page = await client.json(`${service}${namespace}?limit=${PAGE_SIZE}&offset=${offset}`, modulesPage);
    return [page.modules, page.meta?.next_offset];
  });
  return modules
    .filter((module) => module.namespace.toLowerCase() === namespace.toLowerCase())
    .map((module) => `${module.namespace}/${module.name}/${module.provider}`);
}

/** For `catch`: an answer that shows that the registry has no such API, or none for us, becomes undefined. */
export function unlessNotOffered(error: unknown): undefined {
  if (!(error instanceof RemoteError) || error.failure === "unreachable") throw error;
  // Some answer 500 for a route that they lack.
  if (error.isTemporary && error.httpStatus !== 500) throw error;
}

/** Another tofu-registry, or any registry with the public one's list of modules. */
function anyOther(client: RegistryClient, service: string): Catalogue {
  return {
    async packagesIn(namespace) {
      const own = new URL(`../../api/v1/namespaces/${namespace}/packages`, service);
      const listed = await client.json(own, namespacePackagesSchema).catch((error: RemoteError) => {
        unlessNotOffered(error);
        return error;
      });
      if ("packages" in listed) return listed.packages;
      return listedModules(client, service, namespace).catch((error: RemoteError) => {
        throw listed.failure === "denied" && error.failure === "missing" ? listed : error;
      });
    },
  };
}

/** Tells the product by its discovery document. */
export async function catalogueOf(client: RegistryClient): Promise<Catalogue> {
  const service = (await client.serviceOf("module")) ?? (await client.serviceOf("provider")) ?? `${client.url}/`;
  const [, gitLabApi] = /^(.*\/api\/v4\/)packages\/terraform\/modules\/v1\/$/.exec(service) ?? [];
  if (gitLabApi) return gitLab(client, gitLabApi);
  const discovery = `${client.url}/.well-known/terraform.json`;
  const api = (await client.json(discovery, discoverySchema).catch(unlessNotOffered))?.["tfe.v2"];
  if (typeof api !== "string" || !URL.canParse(api, discovery)) return anyOther(client, service);
  return hcpTerraform(client, new URL(api, discovery).href.replace(/\/?$/, "/"));
}
