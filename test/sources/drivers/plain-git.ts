import { History } from "../../../testkit/git/history.ts";
import { type GitHost, startGitHost } from "../../../testkit/git/http-backend.ts";
import { temporaryFolder } from "../../../testkit/processes.ts";
import { changesTo, type Driver } from "../driver.ts";

let lastId = 0;

export function createOnGitHost({ repositories, moved }: GitHost, fullName: string) {
  const history = new History(temporaryFolder(), ++lastId);
  const served = { directory: () => history.gitDirectory(), isPrivate: false };
  let path = fullName;
  repositories.set(path, served);
  return {
    ...changesTo(history),
    history,
    rename(name: string) {
      const before = path;
      path = path.replace(/[^/]+$/, name);
      repositories.set(path, served).delete(before);
      moved.set(before, path);
    },
    setPrivate: (isPrivate: boolean) => Object.assign(served, { isPrivate }),
    delete: () => repositories.delete(path),
  };
}

export const PLAIN_GIT: Driver = {
  kind: "git",
  lacks: ["releases", "webhooks"],
  async start() {
    const host = await startGitHost();
    return { url: host.url, token: "git-token", stop: host.close, create: async (name) => createOnGitHost(host, name) };
  },
};
