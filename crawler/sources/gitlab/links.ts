import { type LinkShapes, refName } from "../../../registry/domain/repository-links.ts";
import { encodePath } from "../../../registry/web/links.ts";

export const GITLAB_LINKS: LinkShapes = {
  file: (ref, path) => `-/blob/${encodePath(refName(ref))}/${path}`,
  folder: (ref, path) => `-/tree/${encodePath(refName(ref))}/${path}`,
  tag: (tag) => `-/tags/${encodeURIComponent(tag)}`,
  release: (tag) => `-/releases/${encodeURIComponent(tag)}`,
  comparison: (from, to) => `-/compare/${encodePath(from)}...${encodePath(to)}`,
};
