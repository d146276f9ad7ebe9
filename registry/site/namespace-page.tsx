import type { Context } from "hono";
import { namespacesIn } from "../domain/access/grants.ts";
import { type Address, formatAddress, nameOf } from "../domain/address.ts";
import { RegistryError } from "../domain/errors.ts";
import type { NextStep } from "../domain/next-step.ts";
import { addressAt, packageFolder } from "../domain/tree-paths.ts";
import type { Call, Page } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import { PackageList } from "../search/package-list.tsx";
import type { PageRequest } from "../search/page-request.ts";
import { hitIn, type SearchHit, summariesAt } from "../search/search-packages.ts";
import { shows } from "../search/visible-packages.ts";
import { KeyTable, type ShownKey } from "../status/key-table.tsx";
import { stampsUnder } from "../tree/read-index.ts";
import { renderPage } from "../web/layout.tsx";
import { NextSteps } from "../web/next-steps.tsx";
import { paginate } from "../web/pager.tsx";
import { counted, Empty } from "../web/parts.tsx";
import { keysShown } from "./view-keys.ts";

const PAGE_SIZE = 40;

/** From the tree's own index, so that the page is whole even while the search index is being built. */
export async function namespacePage(
  { views, query }: PageRequest,
  { req }: Context,
  { principal }: Call,
): Promise<Page> {
  const namespace = nameOf(req.param("namespace"));
  if (!namespace) throw new RegistryError("not-found", "There is no page at this address.");
  const files: { partition: Partition; kind: string; path: string }[] = [];
  const keys = new Map<string, ShownKey>();
  // Of all views so far, since the public keys also apply to private providers.
  const packages: Address[] = [];
  for (const view of views) {
    const { partition } = view;
    for (const kind of ["provider", "module"] as const) {
      for await (const { path } of stampsUnder(await partition.index(), packageFolder(kind, namespace))) {
        const address = addressAt(path);
        if (!address || !shows(view, formatAddress(address))) continue;
        packages.push(address);
        files.push({ partition, kind, path });
      }
    }
    for (const key of await keysShown(view, namespace, packages)) keys.set(`${key.path} ${key.fingerprint}`, key);
  }
  const addSteps: NextStep[] = [{ to: "submit" }, { to: "add", address: namespace }];
  // The account page links to each namespace that a grant names, even while it is empty.
  if (files.length + keys.size === 0 && !namespacesIn(principal?.grants ?? []).includes(namespace))
    throw new RegistryError("not-found", `This registry has no namespace ${namespace}.`, {
      next: [{ to: "search", text: namespace }, ...addSteps],
    });

  const { items, pager } = paginate(query, files, PAGE_SIZE);
  const hasPublicProvider = files.some(({ partition, kind }) => kind === "provider" && !partition.ports.isPrivate);
  const hits: SearchHit[] = [];
  for (const { partition } of views) {
    const paths = items.filter((file) => file.partition === partition).map(({ path }) => path);
    hits.push(...(await summariesAt(partition, paths)).map((summary) => hitIn(partition, summary)));
  }
  return renderPage(
    { title: namespace },
    <>
      <div class="package-head">
        <h1>{namespace}</h1>
        <p class="meta">
          <span class="badge">namespace</span>
          {["provider", "module"].map((kind) => (
            <a href={`/search?namespace=${namespace}&kind=${kind}`}>
              {counted(files.filter((file) => file.kind === kind).length, kind)}
            </a>
          ))}
          <a href="#keys">{counted(keys.size, "signing key")}</a>
        </p>
      </div>
      <section id="keys">
        <h2>Signing keys</h2>
        <KeyTable keys={[...keys.values()]} />
        {hasPublicProvider && <NextSteps steps={[{ to: "keys", namespace }]} />}
      </section>
      <h2>Packages</h2>
      {files.length === 0 && (
        <Empty title={`${namespace} has no package yet`}>
          <NextSteps steps={[...addSteps, { to: "search" }]} />
        </Empty>
      )}
      <div class="grid">{hits.length > 0 && <PackageList hits={hits} />}</div>
      {pager}
    </>,
  );
}
