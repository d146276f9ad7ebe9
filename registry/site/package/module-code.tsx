import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { StoredText } from "../../docs/model.ts";
import { readText } from "../../docs/stored-docs.ts";
import { utf8Length } from "../../domain/bytes.ts";
import { fileNameOf, isConfiguration, isLocalSource, pathIn } from "../../domain/modules/module-paths.ts";
import { pauseAfter } from "../../domain/turns.ts";
import { isHcl } from "../../web/highlight.ts";
import { encodePath } from "../../web/links.ts";
import { fitting, PAGE_BYTES } from "../../web/page-size.ts";
import { paginate } from "../../web/pager.tsx";
import { counted, Empty, Notice, Snippet } from "../../web/parts.tsx";
import { docsSource, SourceLink } from "./frame.tsx";
import { type FolderRequest, folderUrl } from "./module-folders.tsx";

const FILES_PER_PAGE = 20;

const inRepository = ({ shown }: FolderRequest, path: string): string =>
  encodePath(pathIn(shown.directory ?? "", path));

/** `main.tf` says what an example is about, so it comes first, and then the rest of the configuration. */
function mainFirst(files: StoredText[]): StoredText[] {
  const rank = ({ path }: StoredText): string =>
    `${Number(!isConfiguration(path))}${Number(!fileNameOf(path).startsWith("main."))}${path}`;
  return files.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/** For the top of an example's README. */
export function CodeLink(request: FolderRequest): JSX.Element {
  const { path, code } = request.folder;
  return (
    <p>
      <a class="button secondary" href={folderUrl(request, path, "code")}>
        See the example's code{code && ` (${counted(code.length, "file")})`}
      </a>
    </p>
  );
}

export async function codeTab(request: FolderRequest): Promise<Child> {
  const { allDocs, manifest, folder, source, query } = request;
  const links = docsSource(request);
  if (!folder.code) {
    return (
      <Empty title="The code is not stored here">
        <p>These docs were read before the registry kept the code of examples.</p>
        {source && (
          <p>
            <SourceLink url={links?.folder(inRepository(request, folder.path)) ?? source}>
              Read it in the repository
            </SourceLink>
          </p>
        )}
      </Empty>
    );
  }
  const { items, pager } = paginate(query, mainFirst(folder.code), FILES_PER_PAGE);
  const files: Child[] = [];
  let left: number = PAGE_BYTES.code;
  for (const file of items) {
    const [name, url] = [file.path.slice(folder.path.length + 1), links?.file(inRepository(request, file.path))];
    const text = (await readText(allDocs.blobs, manifest, file)).replaceAll("\r\n", "\n");
    const [shown] = text.trim()
      ? fitting([text], left, (code) => (
          <Snippet label={name} code={code} plain={!isHcl(name.split(".").at(-1) ?? "")} />
        ))
      : [];
    left -= utf8Length(String(shown ?? ""));
    files.push(
      <section class="file" id={`file-${name}`}>
        <div class="title">
          <h3>{name}</h3>
          {url && <SourceLink url={url}>In the repository</SourceLink>}
        </div>
        {shown ?? <p class="muted">{text.trim() ? "It is too long to show here." : "It is empty."}</p>}
      </section>,
    );
    await pauseAfter(text.length);
  }
  return (
    <>
      {folder.calls.some((call) => isLocalSource(call.source)) && (
        <Notice tone="info">
          A <code>source</code> that is a relative path works only inside this package. In your own configuration, take{" "}
          <code>source</code> and <code>version</code> from the page of{" "}
          <a href={folderUrl(request, folder.path, "dependencies")}>the module that it calls</a>.
        </Notice>
      )}
      {files}
      {pager}
    </>
  );
}
