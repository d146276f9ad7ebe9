import { runGit } from "../testkit/git/run-git.ts";
import { textOf } from "./read-page.ts";

/** Follows the site's links to the code host, each once. */
export class HostLinks {
  readonly #seen = new Set<string>();
  readonly #repositoryUrl: string;
  readonly #paths: string[];

  static async of(repositoryUrl: string, gitDirectory: string, tag: string): Promise<HostLinks> {
    const listing = await runGit(["--git-dir", gitDirectory, "ls-tree", "-rtz", "--name-only", `refs/tags/${tag}`]);
    return new HostLinks(repositoryUrl, listing.toString().split("\0").filter(Boolean));
  }

  private constructor(repositoryUrl: string, paths: string[]) {
    this.#repositoryUrl = repositoryUrl;
    this.#paths = paths;
  }

  /** An author's link may be dead only if the tag has no file or folder that it could mean. */
  async problemsIn(html: string): Promise<string[]> {
    const problems: string[] = [];
    for (const [, href = "", rest = ""] of html.matchAll(/<a [^>]*?href="([^"#]*)([^>]*)>/g)) {
      const url = textOf(href);
      if (!url.startsWith(this.#repositoryUrl) || this.#seen.has(url)) continue;
      this.#seen.add(url);
      const response = await fetch(url);
      await response.body?.cancel();
      const [, path = ""] =
        /\/(?:[0-9a-f]{40}|[^/]*\d+\.\d+\.\d+)\/(.*?)\/?$/.exec(decodeURI(url.slice(this.#repositoryUrl.length))) ?? [];
      const isAuthorsFault = rest.includes(" ugc ") && path !== "" && !this.#paths.includes(path);
      if (!response.ok && !isAuthorsFault) problems.push(`Its link to ${url} answers ${response.status}.`);
    }
    return problems;
  }
}
