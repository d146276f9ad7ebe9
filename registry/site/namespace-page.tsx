import type { Context } from "hono";
import { formatAddress, type Name, nameOf } from "../domain/address.ts";
import { ownerOf } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { isWithin } from "../domain/package-summary.ts";
import { addressAt, packageFolder } from "../domain/tree-paths.ts";
import type { Page } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import { PackageList } from "../search/package-list.tsx";
import type { PageRequest } from "../search/page-request.ts";
import { hitIn, type SearchHit, summariesAt } from "../search/search-packages.ts";
import { KeyTable, type ShownKey } from "../status/key-table.tsx";
import { listKeys } from "../status/list-keys.ts";
import { stampsUnder } from "../tree/read-index.ts";
import { renderPage } from "../web/layout.tsx";
import { paginate } from "../web/pager.tsx";
import { counted } from "../web/parts.tsx";

const PAGE_SIZE = 40;

async function keysOf(partition: Partition, namespace: Name): Promise<ShownKey[]> {
  const { index } = partition.catalog();
  const owner = ownerOf(namespace, (await index.settings()).aliases);
  const stored = await index.ownerKeys(owner);
  return listKeys(stored, { owner }, partition.ports.clock.now()).map((key) => {
    const file = stored.files.find(({ path }) => path === key.path);
    return { ...key, armor: file?.keys.find(({ fingerprint }) => fingerprint === key.fingerprint)?.armor };
  });
}

/** From the tree's own index, so that the page is whole even while the search index is being built. */
export async function namespacePage({ views, query }: PageRequest, { req }: Context): Promise<Page> {
  const namespace = nameOf(req.param("namespace"));
  if (!namespace) throw new RegistryError("not-found", "There is no page at this address.");
  const files: { partition: Partition; kind: string; path: string }[] = [];
  const keys = new Map<string, ShownKey>();
  for (const { partition, within } of views) {
    for (const kind of ["provider", "module"] as const) {
      for await (const { path } of stampsUnder(await partition.index(), packageFolder(kind, namespace))) {
        const address = addressAt(path);
        if (address && isWithin(formatAddress(address), within)) files.push({ partition, kind, path });
      }
    }
    const shown = isWithin(namespace, within) ? await keysOf(partition, namespace) : [];
    for (const key of shown) keys.set(`${key.path} ${key.fingerprint}`, key);
  }
  if (files.length + keys.size === 0)
    throw new RegistryError("not-found", `This registry has no namespace ${namespace}.`);

  const { items, pager } = paginate(query, files, PAGE_SIZE);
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
      </section>
      <h2>Packages</h2>
      <div class="grid">{hits.length > 0 ? <PackageList hits={hits} /> : <p class="muted">None yet.</p>}</div>
      {pager}
    </>,
  );
}
