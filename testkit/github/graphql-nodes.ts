import type { Commit, Tag } from "../git/history.ts";
import { timestamp } from "../git/time.ts";
import type { Site } from "./context.ts";
import { TypedError } from "./graphql-cost.ts";
import type { Asset, ReleaseRecord } from "./release.ts";
import type { Repository } from "./repository.ts";
import { contentTypeOf, downloadUrl, nodeId, releaseUrl, repoUrl } from "./rest-shapes.ts";

interface PageArguments {
  first?: number | null;
  last?: number | null;
  after?: string | null;
  before?: string | null;
  orderBy?: { field: string; direction: "ASC" | "DESC" } | null;
}

const cursorAt = (index: number) => Buffer.from(String(index + 1)).toString("base64url");

function positionOf(cursor: string): number {
  const position = Number(Buffer.from(cursor, "base64url").toString());
  if (Number.isInteger(position) && position > 0) return position;
  throw new TypedError("INVALID_CURSOR_ARGUMENTS", `\`${cursor}\` does not appear to be a valid cursor.`);
}

function connection<T>(items: T[], { first, last, after, before }: PageArguments, toNode: (item: T) => object) {
  if (first != null && last != null) {
    throw new TypedError("INVALID_PAGINATION", "Passing both `first` and `last` to paginate is not supported.");
  }
  let start = after ? positionOf(after) : 0;
  let end = before ? Math.min(positionOf(before) - 1, items.length) : items.length;
  if (first != null) end = Math.min(end, start + first);
  if (last != null) start = Math.max(start, end - last);
  const nodes = () => {
    if (first != null || last != null) return items.slice(start, end).map(toNode);
    throw new TypedError("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value to paginate.");
  };
  return {
    totalCount: items.length,
    nodes,
    edges: () => nodes().map((node, index) => ({ node, cursor: cursorAt(start + index) })),
    pageInfo: {
      hasNextPage: end < items.length,
      hasPreviousPage: start > 0,
      startCursor: start < end ? cursorAt(start) : null,
      endCursor: start < end ? cursorAt(end - 1) : null,
    },
  };
}

const compareText = (a: string, b: string) => (a < b ? -1 : Number(a > b));

function commitNode(commit: Commit) {
  return { __typename: "Commit", oid: commit.sha, committedDate: () => timestamp(commit.date) };
}

function refNode(name: string, prefix: string, tag: Tag) {
  const commit = commitNode(tag.commit);
  const target = tag.object ? { __typename: "Tag", oid: tag.object, name: tag.name, target: commit } : commit;
  return { name, prefix, target };
}

function refs(repo: Repository, args: PageArguments & { refPrefix: string; query?: string | null }) {
  const { refPrefix, query, orderBy } = args;
  if (!refPrefix.endsWith("/")) throw new TypedError("UNPROCESSABLE", "refPrefix must end with a '/'");
  const head = repo.head();
  const all = repo.tags().map((tag) => ({ ref: `refs/tags/${tag.name}`, tag }));
  if (head) all.push({ ref: "refs/heads/main", tag: { name: "main", commit: head } });
  const found = all.filter(({ ref, tag }) => ref.startsWith(refPrefix) && tag.name.includes(query ?? ""));
  const byDate = orderBy?.field === "TAG_COMMIT_DATE";
  found.sort((a, b) => (byDate ? a.tag.commit.date - b.tag.commit.date : 0) || compareText(a.ref, b.ref));
  if (orderBy?.direction === "DESC") found.reverse();
  return connection(found, args, ({ ref, tag }) => refNode(ref.slice(refPrefix.length), refPrefix, tag));
}

function assetNode(site: Site, repo: Repository, release: ReleaseRecord, asset: Asset) {
  return {
    id: () => nodeId("RA", asset.id),
    name: asset.name,
    size: asset.size,
    digest: asset.digest,
    contentType: contentTypeOf(asset),
    createdAt: () => timestamp(asset.updatedAt),
    updatedAt: () => timestamp(asset.updatedAt),
    downloadUrl: () => downloadUrl(site, repo, release, asset),
  };
}

function releaseNode(site: Site, repo: Repository, release: ReleaseRecord) {
  return {
    id: () => nodeId("RE", release.id),
    databaseId: release.id,
    name: release.tag,
    tagName: release.tag,
    isDraft: release.draft,
    isPrerelease: release.prerelease,
    url: () => releaseUrl(site, repo, release),
    createdAt: () => timestamp(release.createdAt),
    updatedAt: () => timestamp(release.updatedAt),
    publishedAt: () => (release.publishedAt === null ? null : timestamp(release.publishedAt)),
    tagCommit: () => {
      const tag = repo.findTag(release.tag);
      return tag ? commitNode(tag.commit) : null;
    },
    releaseAssets: (args: PageArguments & { name?: string | null }) => {
      const assets = release.assets.filter(({ name }) => args.name == null || name === args.name);
      return connection(assets, args, (asset) => assetNode(site, repo, release, asset));
    },
  };
}

export function repositoryNode(site: Site, repo: Repository) {
  const { owner } = repo;
  return {
    id: nodeId("R", repo.id),
    databaseId: repo.id,
    name: repo.name,
    nameWithOwner: repo.fullName,
    url: repoUrl(site, repo),
    description: repo.description,
    stargazerCount: repo.stars,
    isPrivate: repo.private,
    isFork: repo.fork,
    isArchived: repo.archived,
    isDisabled: false,
    isEmpty: () => !repo.head(),
    createdAt: () => timestamp(repo.createdAt),
    pushedAt: () => timestamp(repo.pushedAt),
    owner: { __typename: owner.type, id: nodeId("U", owner.id), login: owner.login, databaseId: owner.id },
    refs: (args: Parameters<typeof refs>[1]) => refs(repo, args),
    ref: ({ qualifiedName }: { qualifiedName: string }) => {
      const tag = repo.findTag(qualifiedName.replace(/^refs\/tags\//, ""));
      return tag ? refNode(tag.name, "refs/tags/", tag) : null;
    },
    release: ({ tagName }: { tagName: string }) => {
      const release = repo.releases().find(({ tag }) => tag === tagName);
      return release ? releaseNode(site, repo, release) : null;
    },
    releases: (args: PageArguments) => {
      const releases = repo.releases();
      if (args.orderBy?.field === "NAME") releases.sort((a, b) => compareText(b.tag, a.tag));
      if (args.orderBy?.direction === "ASC") releases.reverse();
      return connection(releases, args, (release) => releaseNode(site, repo, release));
    },
  };
}
