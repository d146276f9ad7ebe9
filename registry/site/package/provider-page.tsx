import type { JSX } from "hono/jsx/jsx-runtime";
import { docUrl } from "../../docs/doc-files.ts";
import { DOC_CATEGORIES, type DocPage } from "../../docs/model.ts";
import { Prose } from "../../docs/prose.tsx";
import type { Page } from "../../http/route.ts";
import { Facts, formatNumber, Time } from "../../web/parts.tsx";
import { docsOf, documentOf, MissingDocs, REFRESH_WHILE_WAITING } from "./docs-state.tsx";
import { type PackageRequest, packagePage } from "./frame.tsx";
import { Advice, RecentVersions, Usage } from "./overview-parts.tsx";
import { Platforms, VersionTable } from "./versions-page.tsx";

const VERSIONS_WITHOUT_README = 10;

function Contents({ pages, name, version }: { pages: DocPage[]; name: string; version: string }): JSX.Element {
  return (
    <div class="contents">
      {Object.entries(DOC_CATEGORIES).map(([category, label]) => {
        const members = pages.filter((page) => page.category === category);
        const first = category === "overview" ? undefined : members[0];
        return (
          first && (
            <a href={docUrl(name, version, first)}>
              <strong>{formatNumber(members.length)}</strong> {members.length === 1 ? label.slice(0, -1) : label}
            </a>
          )
        );
      })}
    </div>
  );
}

export async function providerPage(request: PackageRequest): Promise<Page> {
  const { subject, shown } = request;
  const docs = await docsOf(request);
  const manifest = docs?.state === "stored" ? docs.manifest : undefined;
  const readme = await documentOf(
    request,
    docs,
    manifest?.readme ?? manifest?.pages.find(({ category }) => category === "overview"),
  );
  const code = (source: string, version: string): string =>
    [
      "terraform {",
      "  required_providers {",
      `    ${subject.address.name.replace(/^(?=\d)/, "provider-")} = {`,
      `      source  = "${source}"`,
      `      version = "${version}"`,
      "    }",
      "  }",
      "}",
    ].join("\n");
  return packagePage(
    request,
    { tab: "Overview", refreshSeconds: docs?.state === "waiting" ? REFRESH_WHILE_WAITING : undefined },
    <div class="overview">
      <div class="advice">
        <Advice request={request} />
      </div>
      <aside aria-label="About this version">
        <Usage request={request} code={code} />
        {shown && (
          <Facts
            facts={{
              Listed: shown.discovered && <Time at={shown.discovered} />,
              Protocols: shown.protocols?.join(", ") || undefined,
              Platforms: <Platforms platforms={shown.platforms} />,
            }}
          />
        )}
        {readme && <RecentVersions request={request} />}
      </aside>
      <div class="body">
        {manifest && shown && <Contents pages={manifest.pages} name={subject.name} version={shown.version} />}
        {readme ? (
          <Prose document={readme} />
        ) : (
          <VersionTable request={request} versions={subject.versions.slice(0, VERSIONS_WITHOUT_README)} brief />
        )}
        {docs && !manifest && <MissingDocs request={request} docs={docs} within="docs" />}
      </div>
    </div>,
  );
}
