import { COMMITTER, type Commit, type Tag } from "../git/history.ts";
import { timestamp } from "../git/time.ts";
import type { Site } from "./context.ts";
import type { Owner } from "./model.ts";
import type { Asset, ReleaseRecord } from "./release.ts";
import type { Repository } from "./repository.ts";

const USER_LINKS = "events followers following gists organizations received_events repos starred subscriptions";
const REPO_LINKS = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
  languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`;

/** Links that the schema requires and nothing follows. */
const links = (base: string, names: string) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));

const repoApi = (site: Site, repo: Repository) => `${site.apiUrl}/repos/${repo.fullName}`;
const encodeRef = (ref: string) => ref.split("/").map(encodeURIComponent).join("/");

export const nodeId = (prefix: string, id: number | string) =>
  `${prefix}_${Buffer.from(`${id}`).toString("base64url")}`;

export const repoUrl = (site: Site, repo: Repository) => `${site.url}/${repo.fullName}`;

export const releaseUrl = (site: Site, repo: Repository, release: ReleaseRecord) =>
  `${repoUrl(site, repo)}/releases/tag/${encodeRef(release.tag)}`;

export const downloadUrl = (site: Site, repo: Repository, release: ReleaseRecord, asset: Asset) =>
  `${repoUrl(site, repo)}/releases/download/${encodeRef(release.tag)}/${encodeURIComponent(asset.name)}`;

export const contentTypeOf = (asset: Asset) =>
  asset.name.endsWith(".zip") ? "application/zip" : "application/octet-stream";

export function userJson(site: Site, owner: Owner) {
  const url = `${site.apiUrl}/users/${owner.login}`;
  return {
    login: owner.login,
    id: owner.id,
    node_id: nodeId("U", owner.id),
    type: owner.type,
    site_admin: false,
    gravatar_id: "",
    avatar_url: `${site.url}/avatars/${owner.id}`,
    html_url: `${site.url}/${owner.login}`,
    url,
    ...links(url, USER_LINKS),
  };
}

export function profileJson(site: Site, owner: Owner) {
  return {
    ...userJson(site, owner),
    name: null,
    bio: null,
    blog: "",
    company: null,
    email: null,
    hireable: null,
    location: null,
    followers: 0,
    following: 0,
    public_gists: 0,
    public_repos: site.model.reposOf(owner).filter((repo) => !repo.private).length,
    created_at: timestamp(owner.createdAt),
    updated_at: timestamp(owner.createdAt),
  };
}

export function repoJson(site: Site, repo: Repository) {
  return {
    id: repo.id,
    node_id: nodeId("R", repo.id),
    name: repo.name,
    full_name: repo.fullName,
    owner: userJson(site, repo.owner),
    description: repo.description,
    private: repo.private,
    visibility: repo.private ? "private" : "public",
    fork: repo.fork,
    archived: repo.archived,
    disabled: false,
    default_branch: "main",
    stargazers_count: repo.stars,
    watchers: repo.stars,
    watchers_count: repo.stars,
    created_at: timestamp(repo.createdAt),
    updated_at: timestamp(repo.createdAt),
    pushed_at: timestamp(repo.pushedAt),
    url: repoApi(site, repo),
    html_url: repoUrl(site, repo),
    svn_url: repoUrl(site, repo),
    clone_url: `${repoUrl(site, repo)}.git`,
    git_url: `git://127.0.0.1/${repo.fullName}.git`,
    ssh_url: `git@127.0.0.1:${repo.fullName}.git`,
    mirror_url: null,
    homepage: null,
    language: null,
    license: null,
    size: 0,
    forks: 0,
    forks_count: 0,
    network_count: 0,
    subscribers_count: 0,
    open_issues: 0,
    open_issues_count: 0,
    has_issues: true,
    has_projects: false,
    has_wiki: false,
    has_pages: false,
    has_discussions: false,
    ...links(repoApi(site, repo), REPO_LINKS),
  };
}

function archiveLinks(site: Site, repo: Repository, tag: string) {
  return {
    tarball_url: `${repoApi(site, repo)}/tarball/refs/tags/${encodeRef(tag)}`,
    zipball_url: `${repoApi(site, repo)}/zipball/refs/tags/${encodeRef(tag)}`,
  };
}

export function tagJson(site: Site, repo: Repository, { name, commit }: Tag) {
  return {
    name,
    node_id: nodeId("REF", `${repo.id}:${name}`),
    commit: { sha: commit.sha, url: `${repoApi(site, repo)}/commits/${commit.sha}` },
    ...archiveLinks(site, repo, name),
  };
}

export function refJson(site: Site, repo: Repository, tag: Tag) {
  const type = tag.object ? "tag" : "commit";
  const sha = tag.object ?? tag.commit.sha;
  return {
    ref: `refs/tags/${tag.name}`,
    node_id: nodeId("REF", `${repo.id}:${tag.name}`),
    url: `${repoApi(site, repo)}/git/refs/tags/${encodeRef(tag.name)}`,
    object: { type, sha, url: `${repoApi(site, repo)}/git/${type}s/${sha}` },
  };
}

function commitLinks(site: Site, repo: Repository, sha: string) {
  return { sha, url: `${repoApi(site, repo)}/git/commits/${sha}`, html_url: `${repoUrl(site, repo)}/commit/${sha}` };
}

export function tagObjectJson(site: Site, repo: Repository, tag: Tag) {
  const { sha, url } = commitLinks(site, repo, tag.commit.sha);
  return {
    sha: tag.object,
    node_id: nodeId("TA", `${tag.object}`),
    url: `${repoApi(site, repo)}/git/tags/${tag.object}`,
    tag: tag.name,
    message: `${tag.name}\n`,
    tagger: { ...COMMITTER, date: timestamp(tag.commit.date) },
    object: { type: "commit", sha, url },
  };
}

export function gitCommitJson(site: Site, repo: Repository, commit: Commit) {
  const author = { ...COMMITTER, date: timestamp(commit.date) };
  return {
    ...commitLinks(site, repo, commit.sha),
    node_id: nodeId("C", commit.sha),
    author,
    committer: author,
    message: commit.message,
    tree: { sha: commit.tree, url: `${repoApi(site, repo)}/git/trees/${commit.tree}` },
    parents: commit.parent ? [commitLinks(site, repo, commit.parent)] : [],
    verification: { verified: false, reason: "unsigned", signature: null, payload: null, verified_at: null },
  };
}

export function commitJson(site: Site, repo: Repository, commit: Commit) {
  const { sha, node_id, html_url, parents, ...details } = gitCommitJson(site, repo, commit);
  const url = `${repoApi(site, repo)}/commits/${sha}`;
  return {
    sha,
    node_id,
    url,
    html_url,
    comments_url: `${url}/comments`,
    commit: { ...details, comment_count: 0 },
    author: userJson(site, repo.owner),
    committer: userJson(site, repo.owner),
    parents,
  };
}

export function assetJson(site: Site, repo: Repository, release: ReleaseRecord, asset: Asset) {
  return {
    id: asset.id,
    node_id: nodeId("RA", asset.id),
    name: asset.name,
    label: null,
    state: asset.state,
    size: asset.size,
    digest: asset.digest,
    content_type: contentTypeOf(asset),
    download_count: 0,
    uploader: userJson(site, repo.owner),
    url: `${repoApi(site, repo)}/releases/assets/${asset.id}`,
    browser_download_url: downloadUrl(site, repo, release, asset),
    created_at: timestamp(asset.updatedAt),
    updated_at: timestamp(asset.updatedAt),
  };
}

export function releaseJson(site: Site, repo: Repository, release: ReleaseRecord) {
  const url = `${repoApi(site, repo)}/releases/${release.id}`;
  return {
    id: release.id,
    node_id: nodeId("RE", release.id),
    tag_name: release.tag,
    name: release.tag,
    target_commitish: "main",
    draft: release.draft,
    prerelease: release.prerelease,
    author: userJson(site, repo.owner),
    created_at: timestamp(release.createdAt),
    updated_at: timestamp(release.updatedAt),
    published_at: release.publishedAt === null ? null : timestamp(release.publishedAt),
    url,
    html_url: releaseUrl(site, repo, release),
    assets_url: `${url}/assets`,
    upload_url: `${url}/assets{?name,label}`,
    ...archiveLinks(site, repo, release.tag),
    assets: release.assets.map((asset) => assetJson(site, repo, release, asset)),
  };
}
