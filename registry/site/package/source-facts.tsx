import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { pageOf, versionLinks } from "../../domain/repository-links.ts";
import { LinkIfKnown, type PackageRequest } from "./frame.tsx";

function linked(text: string | undefined, url: string | undefined): Child {
  return text && <LinkIfKnown url={url} text={text} />;
}

/** Where the version shown is in its repository. */
export function sourceFacts({ address, source, shapes, shown, docs }: PackageRequest): Record<string, Child> {
  const page = (rest: string | undefined): string | undefined => rest && pageOf(source, rest);
  if (address.kind === "provider") {
    // The index lacks a release's tag, and the docs were read from it.
    const tag = docs?.manifest?.ref;
    return { Release: linked(tag, page(tag && shapes?.release(tag))) };
  }
  const { tag, commit, directory } = shown ?? {};
  const ref = commit ?? tag;
  return {
    Tag: linked(tag, page(tag && shapes?.tag(tag))),
    Directory: linked(directory, ref && directory && versionLinks(source, shapes, ref)?.folder(directory)),
  };
}

export function AccountHint({ source, partition }: PackageRequest): JSX.Element | null {
  if (!partition.ports.isPrivate || !URL.canParse(source)) return null;
  return <p class="hint">Links to {new URL(source).host} may need an account there. Installing needs none.</p>;
}
