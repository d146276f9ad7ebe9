import type { GitRef, LinkShapes } from "../../../registry/domain/repository-links.ts";
import { encodePath } from "../../../registry/web/links.ts";

const source = (ref: GitRef): string =>
  "commit" in ref ? `src/commit/${ref.commit}` : `src/tag/${encodePath(ref.tag)}`;
const page = (ref: GitRef, path: string): string => `${source(ref)}/${path}`;

export const GITEA_LINKS: LinkShapes = {
  file: page,
  folder: page,
  tag: (tag) => source({ tag }),
  release: (tag) => `releases/tag/${encodePath(tag)}`,
  comparison: (from, to) => `compare/${encodePath(from)}...${encodePath(to)}`,
};
