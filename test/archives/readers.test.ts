// @module-tag quick

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { unpackTar } from "modern-tar";
import { expect, test } from "vitest";
import { admitSource } from "../../crawler/modules/admit-source.ts";
import { zipAsTar } from "../../node/archives/zip-as-tar.ts";
import { FORMAT, LABEL } from "../../node/backup/format.ts";
import { restoreBackup } from "../../node/backup/restore-backup.ts";
import { readBundle } from "../../node/bundle/bundle-file.ts";
import { storeDocs } from "../../registry/docs/read-source.ts";
import { readText, wholeManifest } from "../../registry/docs/stored-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { bytesOf, streamFrom, streamOf } from "../../registry/domain/bytes.ts";
import { tarEntries } from "../../registry/domain/tar.ts";
import { createFileBlobs } from "../../registry/storage/node/file-blobs.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import { admitModule } from "../../registry/verify/admit-module.ts";
import { readModuleArchive } from "../../registry/verify/module-archive.ts";
import { hashZipEntries } from "../../registry/verify/zip-entries.ts";
import { delivered, delivery, filesNamed, holds, tarOf } from "../../testkit/archive-samples.ts";
import { GitStore } from "../../testkit/git/git-store.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { zipOf } from "../../testkit/releases.ts";
import { tarGz } from "../../testkit/tar.ts";

// Each reader of archives, over entry sizes, orders and chunk boundaries.

const NAMES = [".editorconfig", ".gitattributes", "LICENSE", "README.md", "logo.png", "test/", "test/a.go"];
const MAIN = ["main.tf", 'variable "name" {}\n'];
const { sha256 } = nodeHasher;

/** A module's files. Its attributes, if it has any, end in a rule that may make its archive differ from a clone. */
const moduleFiles = fc
  .tuple(filesNamed(NAMES), fc.nat())
  .map(([files, at]) =>
    files
      .map(([name, content]) => [name, name === ".gitattributes" ? `${content} export-ignore` : content])
      .toSpliced(at % (files.length + 1), 0, MAIN),
  );
const plainFiles = (files) => files.filter(([name]) => !name.endsWith("/"));
const hasAttributes = (files) => files.some(([name]) => name === ".gitattributes");
const archiveOf = async (files, root = "") => gzipSync(await tarOf(files.map(([name, body]) => [root + name, body])));

/** Stored files whose streams come in the chosen chunks. */
function blobsDelivering(how) {
  const blobs = createFileBlobs(temporaryFolder());
  async function stage(content) {
    const staged = await blobs.stage(content);
    const stream = async () => delivered(await staged.read({ offset: 0, length: staged.size }), how).stream;
    return { ...staged, stream };
  }
  return { ...blobs, stage };
}

test("the docs of a module", () =>
  holds(
    fc.asyncProperty(moduleFiles, delivery, async (files, how) => {
      const blobs = createFileBlobs(temporaryFolder());
      const archive = delivered(await archiveOf(files, "top/"), how).stream;
      const hash = await storeDocs(blobs, parseAddress("acme/network/aws"), { archive, ref: "v1.0.0" });
      const manifest = await wholeManifest(blobs, hash);
      const [{ readme, inputs }] = manifest.folders;
      expect(inputs.map(({ name }) => name)).toEqual(["name"]);
      expect(readme && (await readText(blobs, manifest, readme))).toBe(new Map(files).get("README.md"));
    }),
  ));

/** Puts an archive through the gate. Its host has no git. */
async function admit(archive, how, rules) {
  const blobs = blobsDelivering(how);
  await using staged = await blobs.stage(streamOf(archive));
  await using admitted = await admitModule({ blobs, hasher: nodeHasher }, { archive: staged, ...rules });
  return { folder: admitted.folder, copy: Buffer.from(await bytesOf(await admitted.copy.stream())) };
}

test("a source that the crawler keeps", () =>
  holds(
    fc.asyncProperty(moduleFiles.map(plainFiles), delivery, async (files, how) => {
      const archive = await archiveOf(files, "top/");
      const tree = new GitStore("").addTree(files);
      const client = {
        archive: (_repository, _commit, consume) => consume(delivered(archive, how).stream),
        git: { remote: () => ({ post: async () => undefined }) },
        gitApi: { treeOf: async () => tree },
      };
      const visit = { client, run: { ports: { blobs: blobsDelivering(how), hasher: nodeHasher } } };
      expect((await admitSource(visit, { isPrivate: false }, "0".repeat(40), { keep: true })).fields).toEqual({
        kept: `sha256:${sha256(archive)}`,
        kept_root: "top",
        kept_tree: tree,
      });
    }),
  ));

test("an uploaded module", () =>
  holds(
    fc.asyncProperty(moduleFiles, delivery, async (files, how) => {
      const archive = await archiveOf(files);
      const read = await readModuleArchive({ stream: async () => delivered(archive, how).stream }, nodeHasher);
      expect(read.files).toEqual(new Map(plainFiles(files).map(([name, content]) => [name, `${sha256(content)} -`])));
    }),
  ));

test("a mirrored module", () =>
  holds(
    fc.asyncProperty(moduleFiles, delivery, async (files, how) => {
      const archive = await archiveOf(files, "top/");
      const admitting = admit(archive, how, { folder: "*", route: "mirror", git: {} });
      if (hasAttributes(files)) await expect(admitting).rejects.toThrow("may differ from a clone");
      else expect(await admitting).toEqual({ folder: "top", copy: archive });
    }),
  ));

test.each([
  ["symlink", "main.tf"],
  ["link", "top/main.tf"],
])("a %s is replaced by its content, however the module arrives", (type, linkname) =>
  holds(
    fc.asyncProperty(
      moduleFiles.map(plainFiles),
      delivery,
      fc.constantFrom("upload", "mirror"),
      async (files, how, route) => {
        const inTop = files.map(([name, content]) => [`top/${name}`, content]);
        const archive = await tarGz(Object.fromEntries(inTop), { name: "top/other.tf", type, linkname });
        const { copy } = await admit(archive, how, { folder: "top", route });
        const unpacked = (await unpackTar(gunzipSync(copy))).map(({ header, data }) => [
          header.name,
          Buffer.from(data ?? []).toString(),
        ]);
        expect(new Map(unpacked)).toEqual(new Map([...inTop, ["top/other.tf", MAIN[1]]]));
      },
    ),
    10,
  ),
);

test("a zip, hashed and turned into a tar", () =>
  holds(
    fc.asyncProperty(moduleFiles.map(plainFiles), delivery, async (files, how) => {
      const staged = await blobsDelivering(how).stage(delivered(zipOf(Object.fromEntries(files)), how).stream);
      const hashes = await hashZipEntries(staged, "It", nodeHasher);
      expect([...hashes]).toEqual(files.map(([name, content]) => [name, sha256(content)]));
      const repacked = [];
      for await (const { header, body } of tarEntries(await zipAsTar(staged)))
        repacked.push([header.name, await new Response(streamFrom(body)).text()]);
      await staged[Symbol.asyncDispose]();
      expect(repacked).toEqual(files);
    }),
  ));

// These two read a file, so the sizes of the entries decide where its chunks end.

test("a bundle", () =>
  holds(
    fc.asyncProperty(moduleFiles, async (files) => {
      const contents = new Map(files.map(([, content]) => [sha256(content), content]));
      const module = { host: "example.com", address: "acme/network/aws", folder: "" };
      const modules = [...contents.keys()].map((hash, at) => ({ ...module, version: `1.0.${at}`, sha256: hash }));
      const manifest = JSON.stringify({ format: 1, providers: [], modules, missing: [] });
      const tar = await tarOf([
        ["bundle.json", manifest],
        ...[...contents].map(([hash, body]) => [`files/${hash}`, body]),
      ]);
      const folder = temporaryFolder();
      const blobs = createFileBlobs(folder);
      writeFileSync(join(folder, "bundle"), tar);
      expect((await readBundle(join(folder, "bundle"), blobs, () => undefined)).sha256).toBe(sha256(tar));
      for (const [hash, content] of contents) expect(await new Response(await blobs.open(hash)).text()).toBe(content);
    }),
    20,
  ));

test("a backup", () =>
  holds(
    fc.asyncProperty(moduleFiles.map(plainFiles), async (files) => {
      const folder = temporaryFolder();
      const entries = files.map(([name, content]) => [`data/keys/${name}`, content]);
      const label = [LABEL, JSON.stringify({ format: FORMAT })];
      writeFileSync(join(folder, "backup"), await archiveOf([label, ["state/state.db", ""], ...entries]));
      const folders = { data: join(folder, "data"), state: join(folder, "state") };
      await restoreBackup(join(folder, "backup"), folders, new AbortController().signal);
      for (const [path, content] of entries) expect(readFileSync(join(folder, path), "utf8")).toBe(content);
    }),
    20,
  ));
