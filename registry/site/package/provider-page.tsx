import { docUrl } from "../../docs/doc-files.ts";
import { DOC_CATEGORIES } from "../../docs/model.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { DocsSearch, SKIP_TO_DOCS_SEARCH } from "./docs-search.tsx";
import { documentOf } from "./docs-state.tsx";
import type { PackageRequest } from "./frame.tsx";
import { overviewPage } from "./overview.tsx";
import { Platforms } from "./versions-page.tsx";

export async function providerPage(request: PackageRequest): Promise<Page> {
  const { name, address, shown, docs } = request;
  const pages = docs?.manifest?.pages ?? [];
  const readme = docs?.manifest?.readme ?? pages.find(({ category }) => category === "overview");
  const document = await documentOf(request, readme);
  const contents = Object.entries(DOC_CATEGORIES).flatMap(([category, title]) => {
    const members = category === "overview" ? [] : pages.filter((page) => page.category === category);
    return members[0] && shown ? { href: docUrl(name, shown.version, members[0]), title, count: members.length } : [];
  });
  const code = (source: string, version: string): string =>
    [
      "terraform {",
      "  required_providers {",
      `    ${address.name.replace(/^(?=\d)/, "provider-")} = {`,
      `      source  = "${source}"`,
      `      version = "${version}"`,
      "    }",
      "  }",
      "}",
    ].join("\n");
  const search = shown && pages.length > 0 && <DocsSearch address={name} version={shown.version} />;
  return overviewPage(request, {
    search,
    skipTo: search ? SKIP_TO_DOCS_SEARCH : undefined,
    code,
    facts: {
      Protocols: shown?.protocols?.join(", ") || undefined,
      Platforms: <Platforms platforms={shown?.platforms} />,
    },
    contents,
    body: document && <Prose document={document} query={request.query} />,
  });
}
