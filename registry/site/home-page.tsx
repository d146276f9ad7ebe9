import type { JSX } from "hono/jsx/jsx-runtime";
import type { View } from "../auth/partitions.ts";
import { hostBlock } from "../client/client-config.ts";
import type { Page } from "../http/route.ts";
import { PackageLink } from "../search/package-list.tsx";
import type { PageRequest } from "../search/page-request.ts";
import { type SearchHit, stillInTree } from "../search/search-packages.ts";
import { searchViews } from "../search/search-views.ts";
import { showsAllPublic, visiblePackages } from "../search/visible-packages.ts";
import { renderPage, SearchBox, SITE_NAME } from "../web/layout.tsx";
import { NextSteps } from "../web/next-steps.tsx";
import { counted, Notice, Snippet, Time } from "../web/parts.tsx";
import { totalsOfViews } from "./view-totals.ts";

const SHOWN = 6;
const FIRST_STEPS = "tofu-registry key add KEY.asc --namespace OWNER\ntofu-registry add OWNER/terraform-provider-NAME";

/** The top packages of a kind, or without a kind the latest releases. */
function TopList({ title, kind, hits }: { title: string; kind?: string; hits: SearchHit[] }): JSX.Element | null {
  if (hits.length === 0) return null;
  return (
    <section class="card top-list">
      <h2>
        {title}{" "}
        {kind && (
          <a href={`/search?kind=${kind}`}>
            See all<span class="visually-hidden"> {kind}s</span>
          </a>
        )}
      </h2>
      <ul>
        {hits.map(({ address, version, lastRelease }) => (
          <li>
            <PackageLink address={address} version={kind ? undefined : lastRelease?.version} />
            <span>{kind ? version : [lastRelease?.version, " · ", <Time at={lastRelease?.time} />]}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}

function HowToUse({ registryUrl }: { registryUrl: string }): JSX.Element {
  const { host, protocol } = new URL(registryUrl);
  const files = (
    <>
      <code>~/.tofurc</code> or <code>~/.terraformrc</code>
    </>
  );
  return (
    <section id="use">
      <h2>Point tofu here</h2>
      <div class="cards pair">
        <div class="card">
          <h3>In place of the default registry</h3>
          <p class="muted small">
            Add this to {files}, and sources such as <code>hashicorp/aws</code> come from here. For Terraform, the host
            is <code>registry.terraform.io</code>.
          </p>
          <Snippet
            label="the configuration for the default registry"
            code={hostBlock("registry.opentofu.org", registryUrl)}
          />
        </div>
        <div class="card">
          <h3>Beside it, by name</h3>
          <p class="muted small">
            Start a source with <code>{host}/</code>, as each package's page shows.{" "}
            {protocol === "https:" ? (
              "A public package needs no other set-up."
            ) : (
              <>This registry has no HTTPS, so also add this to {files}.</>
            )}
          </p>
          <Snippet
            label="the configuration for this host"
            code={protocol === "https:" ? `source = "${host}/NAMESPACE/NAME"` : hostBlock(host, registryUrl)}
          />
        </div>
      </div>
    </section>
  );
}

async function recentReleases(views: View[]): Promise<SearchHit[]> {
  const all: SearchHit[] = [];
  for (const view of views) {
    const within = view.within && (await visiblePackages(view)).map(({ address }) => address);
    const hits = await (await view.partition.search()).recentlyReleased(SHOWN, within);
    all.push(...(await stillInTree(view.partition, hits)));
  }
  const timeOf = ({ lastRelease }: SearchHit): number => Date.parse(lastRelease?.time ?? "");
  return all.sort((a, b) => timeOf(b) - timeOf(a)).slice(0, SHOWN);
}

export async function homePage({ views, registryUrl }: PageRequest): Promise<Page> {
  const totals = await totalsOfViews(views);
  const top = (kind: SearchHit["kind"]): ReturnType<typeof searchViews> =>
    searchViews(views, { text: "", kind, limit: SHOWN, offset: 0 });
  const [{ hits: providers, complete }, { hits: modules }] = [await top("provider"), await top("module")];
  const isEmpty = totals.providers + totals.modules + providers.length + modules.length === 0;
  return renderPage(
    { title: SITE_NAME, description: "Providers and modules for OpenTofu and Terraform.", hideSearch: true },
    <>
      <div class="hero">
        <h1>Providers and modules for OpenTofu and Terraform</h1>
        <p class="lead">Read the docs, and see how far each release can be trusted.</p>
        <SearchBox large />
        <p class="meta">
          <a href="/search?kind=provider">{counted(totals.providers, "provider")}</a>
          <a href="/search?kind=module">{counted(totals.modules, "module")}</a>
          <span>{counted(totals.versions, "version")}</span>
          <span>{counted(totals.keys, "signing key")}</span>
        </p>
      </div>
      {isEmpty && !showsAllPublic(views) && (
        <section class="card">
          <h2>There is no package yet that you may read.</h2>
          <p class="muted">
            <a href="/account">Your account</a> shows what you have access to. The operator can give you more.
          </p>
        </section>
      )}
      {isEmpty && showsAllPublic(views) && (
        <section class="card">
          <h2>This registry is empty. Add its first package.</h2>
          <p class="muted">
            In the registry's data folder, register the author's key and add the repository. A module needs no key.
          </p>
          <Snippet plain label="the commands" code={FIRST_STEPS} />
          <NextSteps prominent steps={[{ to: "add" }, { to: "submit" }]} />
        </section>
      )}
      {!complete && !isEmpty && (
        <Notice tone="info">
          The search index is still being built, so the lists here and search lack some packages. They all install.
          <NextSteps steps={[{ to: "retry" }]} />
        </Notice>
      )}
      <div class="cards top-lists">
        <TopList title="Providers" kind="provider" hits={providers} />
        <TopList title="Modules" kind="module" hits={modules} />
        <TopList title="Recent releases" hits={await recentReleases(views)} />
      </div>
      <HowToUse registryUrl={registryUrl} />
    </>,
  );
}
