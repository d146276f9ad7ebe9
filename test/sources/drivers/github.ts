import { startGitHub } from "../../../testkit/github/index.ts";
import type { Driver } from "../driver.ts";

const TOKEN = "ghp_ofTheContract";

export const GITHUB: Driver = {
  kind: "github",
  async start() {
    const github = await startGitHub({ tokens: [TOKEN] });
    return {
      url: github.url,
      token: TOKEN,
      stop: github.close,
      async create(fullName) {
        const repo = github.createRepo(fullName);
        return {
          publish: async (tag, files) => repo.tag(tag, { commit: repo.commit(files), annotated: true }),
          async rewind(tag, commit) {
            repo.deleteTag(tag);
            repo.forcePush(commit);
          },
          rename: (name) => repo.rename(`${repo.owner.login}/${name}`),
          setPrivate: (isPrivate) => repo.setPrivate(isPrivate),
          delete: () => repo.delete(),
          async release(tag, assets) {
            const release = repo.release(tag, assets);
            return () => release.delete();
          },
          async announceTag(tag, url, secret) {
            repo.tag(tag);
            await github.sendWebhook(url, secret, "create", repo);
          },
        };
      },
    };
  },
};
