import type { GitEntry } from "../../testkit/git/git-store.ts";
import type { History } from "../../testkit/git/history.ts";

// What the contract needs of a code host. To hold another kind to it, add a driver to the list in contract.test.ts.

export interface Driver {
  /** As in --forge. */
  kind: string;
  /** What the kind cannot do. Any other part of the contract applies. */
  lacks?: ("releases" | "webhooks" | "renames in git")[];
  /** True if a program that it needs is missing. */
  isSkipped?: boolean;
  /** One host serves all of the contract's tests, and each test uses owners of its own. */
  start(): Promise<Host>;
}

export interface Host {
  url: string;
  /** It may read every repository. */
  token: string;
  /** An empty, public repository. Its owner is made if there is none. */
  create(fullName: string): Promise<HostedRepository>;
  stop(): unknown;
}

export interface HostedRepository {
  /** Commits the files to the default branch, and creates or moves the tag. Returns the commit's id. */
  publish(tag: string, files: Record<string, GitEntry>): Promise<string>;
  /** Deletes the tag, and moves the default branch back to an earlier commit. */
  rewind(tag: string, commit: string): Promise<unknown>;
  /** Keeps its owner. */
  rename(name: string): unknown;
  setPrivate(isPrivate: boolean): unknown;
  delete(): unknown;
  /** For a tag that exists. Returns what deletes the release, and leaves the tag. */
  release?(tag: string, assets: Record<string, Uint8Array>): Promise<() => unknown>;
  /** Has the host send its own webhook about a new tag, to this URL and with this secret. */
  announceTag?(tag: string, url: string, secret: string): Promise<unknown>;
}

/** For a host whose repositories are a `History`. `push` makes a change known to it. */
export function changesTo(history: History, push?: () => unknown): Pick<HostedRepository, "publish" | "rewind"> {
  return {
    async publish(tag, files) {
      const commit = history.commit(files);
      history.tag(tag, commit, { annotated: true });
      await push?.();
      return commit.sha;
    },
    async rewind(tag, commit) {
      history.tags.delete(tag);
      history.head = history.findCommit(commit);
      await push?.();
    },
  };
}
