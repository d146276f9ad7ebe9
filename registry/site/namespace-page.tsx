import { formatAddress, type Name } from "../domain/address.ts";
import { ownerOf } from "../domain/aliases.ts";
import { RegistryError } from "../domain/errors.ts";
import { keyringFor } from "../domain/keyring.ts";
import { isWithin } from "../domain/package-summary.ts";
import { addressAt, packageFolder } from "../domain/tree-paths.ts";
import type { Page } from "../http/route.ts";
import type { Partition } from "../ports/partition.ts";
import { PackageList } from "../search/package-list.tsx";
import { type PageRequest, pageOf } from "../search/page-request.ts";
import { type SearchHit, summariesAt } from "../search/search-packages.ts";
import { KeyTable, type ShownKey } from "../status/key-table.tsx";
import { keyStatuses } from "../status/package-status.ts";
import { stampsUnder } from "../tree/read-index.ts";
import { renderPage } from "../web/layout.tsx";
import { counted, Pager } from "../web/parts.tsx";

const PAGE_SIZE = 40;

async function keysOf(partition: Partition, namespace: Name): Promise<ShownKey[]> {
  const { index } = await partition.catalog();
  const ownerKeys = await index.ownerKeys(ownerOf(namespace, (await index.settings()).aliases));
  return ownerKeys.files.flatMap((file) => {
    const statuses = keyStatuses(
      keyringFor({ ...ownerKeys, files: [file] }, file.provider),
      partition.ports.clock.now(),
    );
    return statuses.map((status) => ({
      ...file.keys.find(({ fingerprint }) => fingerprint === status.fingerprint),
      ...status,
    }));
  });
}

/** From the tree's own index, so that the page is whole even while the search index is being built. */
export async function namespacePage({ partition, view, query }: PageRequest, namespace: Name): Promise<Page> {
  const holders = [...(view ? [view] : []), { partition, within: undefined }];
  const files: { holder: Partition; kind: string; path: string }[] = [];
  const keys = new Map<string, ShownKey>();
  for (const { partition: holder, within } of holders) {
    for (const kind of ["provider", "module"] as const) {
      for await (const { path } of stampsUnder(await holder.index(), packageFolder(kind, namespace))) {
        const address = addressAt(path);
        if (address && isWithin(formatAddress(address), within)) files.push({ holder, kind, path });
      }
    }
    const shown = isWithin(namespace, within) ? await keysOf(holder, namespace) : [];
    for (const key of shown) keys.set(`${key.path} ${key.fingerprint}`, key);
  }
  if (files.length + keys.size === 0)
    throw new RegistryError("not-found", `This registry has no namespace ${namespace}.`);

  const { items, ...position } = pageOf(query, files, PAGE_SIZE);
  const hits: SearchHit[] = [];
  for (const { partition: holder } of holders) {
    const paths = items.filter((file) => file.holder === holder).map(({ path }) => path);
    hits.push(...(await summariesAt(holder, paths)).map((summary) => ({ ...summary, private: holder !== partition })));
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
      {hits.length > 0 ? (
        <div class="grid">
          <PackageList hits={hits} />
        </div>
      ) : (
        <p class="muted">None yet.</p>
      )}
      <Pager query={query} {...position} />
    </>,
  );
}
