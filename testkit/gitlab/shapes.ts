import { sha256 } from "../sha256.ts";
import type { Call } from "./context.ts";
import type { GenericPackage, Namespace, PackageFile, Project, Release } from "./model.ts";

// The API's answers. Of a large one, only the fields that bear on a crawl and some around them.

const iso = (time: number): string => new Date(time).toISOString();
const pathOf = ({ fullPath }: Namespace): string => fullPath.replace(/^.*\//, "");

export function groupJson({ site }: Call, group: Namespace): object {
  const [path, web_url] = [pathOf(group), `${site.model.url}/groups/${group.fullPath}`];
  return { id: group.id, name: path, path, full_path: group.fullPath, visibility: "public", web_url };
}

export function userJson({ site }: Call, { id, fullPath }: Namespace): object {
  return { id, username: fullPath, name: fullPath, state: "active", web_url: `${site.model.url}/${fullPath}` };
}

/** Without a token the answer is the short one, in which older versions of GitLab give no visibility. */
export function projectJson({ caller }: Call, project: Project): object {
  const { id, name, fullPath, namespace } = project;
  const basic = {
    id,
    description: project.description,
    name,
    path: name,
    path_with_namespace: fullPath,
    created_at: iso(project.createdAt),
    default_branch: "main",
    http_url_to_repo: `${project.url}.git`,
    web_url: project.url,
    star_count: 0,
    last_activity_at: iso(project.createdAt),
    namespace: { id: namespace.id, path: pathOf(namespace), kind: namespace.kind, full_path: namespace.fullPath },
  };
  if (caller !== "member") return basic;
  return {
    ...basic,
    visibility: project.visibility,
    archived: false,
    repository_access_level: project.repositoryAccess,
    marked_for_deletion_on: project.isMarkedForDeletion ? iso(Date.now()).slice(0, 10) : null,
  };
}

export function releaseJson(project: Project, { tag, createdAt, releasedAt, links }: Release): object {
  const page = `${project.url}/-/releases/${encodeURIComponent(tag)}`;
  const archive = `${project.url}/-/archive/${tag}/${project.name}-${tag}.tar.gz`;
  return {
    name: tag,
    tag_name: tag,
    description: "",
    created_at: iso(createdAt),
    released_at: iso(releasedAt),
    upcoming_release: releasedAt > Date.now(),
    assets: {
      count: links.length + 1,
      sources: [{ format: "tar.gz", url: archive }],
      links: links
        .toReversed()
        .map((link) => ({ ...link, direct_asset_url: `${page}/downloads/${link.name}`, link_type: "other" })),
    },
    _links: { self: page },
  };
}

export function packageJson({ id, name, version, createdAt }: GenericPackage): object {
  return { id, name, version, package_type: "generic", status: "default", created_at: iso(createdAt) };
}

export function packageFileJson({ id: package_id }: GenericPackage, file: PackageFile): object {
  const content = Buffer.from(file.content);
  return {
    id: file.id,
    package_id,
    created_at: iso(file.createdAt),
    file_name: file.name,
    size: content.length,
    file_md5: null,
    file_sha1: null,
    file_sha256: sha256(content),
  };
}
