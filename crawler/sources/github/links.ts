import { type LinkShapes, refName } from "../../../registry/domain/repository-links.ts";
import { encodePath } from "../../../registry/web/links.ts";

/** A tag without a release has a page there too. */
const release = (tag: string): string => `releases/tag/${encodePath(tag)}`;

export const GITHUB_LINKS: LinkShapes = {
  file: (ref, path) => `blob/${encodePath(refName(ref))}/${path}`,
  folder: (ref, path) => `tree/${encodePath(refName(ref))}/${path}`,
  tag: release,
  release,
  comparison: (from, to) => `compare/${encodePath(from)}...${encodePath(to)}`,
};
