import * as z from "zod";
import type { RepositoryName } from "../../../registry/domain/repository.ts";
import { assetUrl } from "../asset-url.ts";
import type { PackageKind } from "../model.ts";
import { type Probe, sha256Of } from "../model.ts";
import { PROBED_RELEASES } from "../source.ts";

/**
 * A query costs a point for each 100 connections: a module asks for one, a provider for six. It asks for no field of
 * an `Organization`: those need the scope read:org, and one fails the whole query.
 */
export function queryFor(kind: PackageKind, repositories: readonly RepositoryName[], withDigests: boolean): string {
  const releases = `releases(first: ${PROBED_RELEASES}, orderBy: {field: CREATED_AT, direction: DESC}) { totalCount nodes { tagName isDraft
    releaseAssets(first: 100) { nodes { id name size updatedAt ${withDigests ? "digest" : ""} } } } }
    recent: releases(first: 30, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { isDraft updatedAt } }`;
  const selections = repositories.map(
    ({ owner, name }, at) =>
      `r${at}: repository(owner: ${JSON.stringify(owner)}, name: ${JSON.stringify(name)}) { ...Facts }`,
  );
  return `query { rateLimit { cost } ${selections.join("\n")} }
fragment Facts on Repository { databaseId nameWithOwner isPrivate description stargazerCount pushedAt
  refs(refPrefix: "refs/tags/", first: 10, orderBy: {field: TAG_COMMIT_DATE, direction: DESC}) {
    totalCount nodes { name target { oid ... on Tag { target { oid } } } } }
  ${kind === "provider" ? releases : ""} }`;
}

const asset = z.object({
  id: z.string(),
  name: z.string(),
  size: z.number(),
  updatedAt: z.string(),
  digest: z.string().nullish(),
});
const release = z.object({
  tagName: z.string(),
  isDraft: z.boolean(),
  releaseAssets: z.object({ nodes: z.array(asset) }),
});
const ref = z.object({
  name: z.string(),
  target: z.object({ oid: z.string(), target: z.object({ oid: z.string() }).optional() }),
});
const facts = z.object({
  databaseId: z.number(),
  nameWithOwner: z.string(),
  isPrivate: z.boolean(),
  description: z.string().nullish(),
  stargazerCount: z.number(),
  pushedAt: z.string().nullish(),
  refs: z.object({ totalCount: z.number(), nodes: z.array(ref) }),
  releases: z.object({ totalCount: z.number(), nodes: z.array(release) }).optional(),
  /** A token that sees drafts counts them too, so only this shows an older one being published. */
  recent: z.unknown().optional(),
});

export function probeOf(serverUrl: string, data: unknown): Probe | undefined {
  const parsed = facts.safeParse(data);
  if (!parsed.success) return undefined;
  const { databaseId, nameWithOwner, isPrivate, description, stargazerCount, pushedAt, refs, releases } = parsed.data;
  const [login = "", name = ""] = nameWithOwner.split("/");
  return {
    repository: {
      id: databaseId,
      owner: login,
      name,
      isPrivate,
      description: description ?? undefined,
      stars: stargazerCount,
      pushedAt: Date.parse(pushedAt ?? "") || undefined,
    },
    tagCount: refs.totalCount,
    tags: refs.nodes.map(({ name, target }) =>
      target.target ? { name, commit: target.target.oid, object: target.oid } : { name, commit: target.oid },
    ),
    newestReleases: (releases?.nodes ?? [])
      .filter(({ isDraft }) => !isDraft)
      .map(({ tagName, releaseAssets }) => ({
        tag: tagName,
        assets: releaseAssets.nodes.map(({ digest, updatedAt, ...rest }) => ({
          ...rest,
          url: assetUrl(serverUrl, { owner: login, name }, tagName, rest.name),
          sha256: sha256Of(digest),
          updatedAt: Date.parse(updatedAt) || 0,
        })),
      })),
    // The counts reveal a backport and the push time a moved tag, wherever they sort.
    state: JSON.stringify([databaseId, nameWithOwner, isPrivate, pushedAt, refs, releases, parsed.data.recent]),
  };
}
