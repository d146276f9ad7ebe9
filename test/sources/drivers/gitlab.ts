import { startGitLab } from "../../../testkit/gitlab/index.ts";
import { EVENTS, webhookRequest } from "../../../testkit/gitlab/webhooks.ts";
import { changesTo, type Driver } from "../driver.ts";

export const GITLAB: Driver = {
  kind: "gitlab",
  lacks: ["renames in git"],
  async start() {
    const gitlab = await startGitLab({ prefix: "/gitlab" });
    return {
      url: gitlab.url,
      token: gitlab.token,
      stop: gitlab.close,
      async create(fullName) {
        const project = gitlab.createProject(fullName);
        return {
          ...changesTo(project.history),
          rename: (name) => project.rename(`${project.namespace.fullPath}/${name}`),
          setPrivate: (isPrivate) => Object.assign(project, { visibility: isPrivate ? "private" : "public" }),
          delete: () => project.delete(),
          async release(tag, assets) {
            const { links } = project.release(tag, assets);
            // Uploads outlast their release, and a version stays listed for as long as they download.
            return () => {
              project.releases.delete(tag);
              for (const { url } of links) project.uploads.delete(url.replace(/^.*\/uploads\//, ""));
            };
          },
          async announceTag(tag, url, token) {
            project.tag(tag);
            await fetch(url, webhookRequest(EVENTS.tag(project, tag), { token }));
          },
        };
      },
    };
  },
};
