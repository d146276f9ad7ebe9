// What a provider's docs hold, by git. Nothing here may use the registry's own code.
import { runGit } from "../testkit/git/run-git.ts";

const KINDS = "guides|resources|r|data-sources|d|ephemeral-resources|list-resources|actions|functions";
const IN_LAYOUT = new RegExp(`^(website/)?docs/(index\\.|(${KINDS})/)`);

/** The Markdown files of a tag whose paths match, by path. */
async function markdownAt(gitDirectory: string, tag: string, pattern: RegExp): Promise<Map<string, string>> {
  const git = (args: string[], input?: Buffer): Promise<Buffer> =>
    runGit(["--git-dir", gitDirectory, ...args], { input });
  const listing = (await git(["ls-tree", "-r", "-z", `refs/tags/${tag}`])).toString();
  const files = [...listing.matchAll(/ blob (\w+)\t([^\0]*\.(?:md|markdown))\0/gi)].filter(([, , path = ""]) =>
    pattern.test(path),
  );
  const batch = await git(
    ["cat-file", "--batch=%(objectsize)"],
    Buffer.from(files.map(([, id]) => `${id}\n`).join("")),
  );
  const texts = new Map<string, string>();
  let at = 0;
  for (const [, , path = ""] of files) {
    const start = batch.indexOf("\n", at) + 1;
    const end = start + Number(batch.toString("utf8", at, start));
    texts.set(path, batch.toString("utf8", start, end));
    at = end + 1;
  }
  return texts;
}

export async function providerReadme(gitDirectory: string, tag: string): Promise<string | undefined> {
  return [...(await markdownAt(gitDirectory, tag, /^readme\.\w+$/i)).values()][0];
}

/**
 * The pages that must show, by path: those in the public registries' layout, and any other with a `page_title`.
 * `cdktf/` holds the same pages in other languages. Of `docs/` and `website/docs/`, the fuller one counts.
 */
export async function providerPages(gitDirectory: string, tag: string): Promise<Map<string, string>> {
  const files = await markdownAt(gitDirectory, tag, /^(website\/)?docs\/(?!cdktf\/)/);
  const pages = [...files].filter(([path, text]) => IN_LAYOUT.test(path) || /^page_title:/m.test(text));
  const [current, legacy] = [/^docs/, /^website/].map((folder) => new Map(pages.filter(([path]) => folder.test(path))));
  return (current && legacy && legacy.size > current.size ? legacy : current) ?? new Map();
}
