import { History } from "../../../testkit/git/history.ts";
import { type Gitea, startGitea } from "../../../testkit/gitea.ts";
import { temporaryFolder } from "../../../testkit/processes.ts";
import { lacks } from "../../../testkit/tools.ts";
import { changesTo, type Driver } from "../driver.ts";

export async function createOnGitea(gitea: Gitea, fullName: string) {
  const repo = await gitea.createRepository(fullName, { auto_init: true });
  const history = new History(temporaryFolder(), repo.id);
  return { repo, history, ...changesTo(history, () => repo.copyFrom(history.gitDirectory())) };
}

export const GITEA: Driver = {
  kind: "gitea",
  isSkipped: lacks("gitea"),
  async start() {
    const gitea = await startGitea();
    return {
      ...gitea,
      async create(fullName) {
        const { repo, publish, rewind } = await createOnGitea(gitea, fullName);
        return {
          ...repo,
          publish,
          rewind,
          release: async (tag, assets) => (await repo.release(tag, assets)).delete,
          async announceTag(tag, url, secret) {
            await repo.addWebhook(url, secret, { events: ["release"] });
            await repo.release(tag);
          },
        };
      },
    };
  },
};
