import { randomBytes } from "node:crypto";
import { once } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { decodeText, encodeText, readAll, streamFrom, streamOf } from "../../registry/domain/bytes.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { keepBlob } from "../../registry/verify/staging.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { PLATFORMS, useAdapters } from "./adapters.ts";

const hashOf = async (stream) => sha256(await readAll(await stream, 100 * MIB, "The file"));

function failingAfter(bytes: Uint8Array) {
  async function* chunks() {
    yield bytes;
    throw new Error("cut short");
  }
  return streamFrom(chunks());
}

describe.each(PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);

  test("the hasher gives SHA-256, at once or in pieces", () => {
    const hash = it.hasher.startSha256();
    for (const piece of ["é", "bc"]) hash.update(encodeText(piece));
    expect([hash.hex(), it.hasher.sha256("ébc")]).toEqual([sha256("ébc"), sha256("ébc")]);
  });

  describe("the tree", () => {
    const write = (path: string, text: string, stamp?: string) => it.tree.write(path, encodeText(text), stamp);

    test("writes only over the stamp that was read", async () => {
      const path = "providers/a/acme/one.json";
      expect(await it.tree.read(path)).toBeUndefined();
      expect([await write(path, "lost", "stale"), await write(path, "1"), await write(path, "lost")]).toEqual([
        false,
        true,
        false,
      ]);
      const first = await it.tree.read(path);
      expect([await write(path, "22", first.stamp), await write(path, "lost", first.stamp)]).toEqual([true, false]);
      const second = await it.tree.read(path);
      expect(decodeText(second.bytes)).toBe("22");
      expect(await listAll(it.tree, path)).toMatchObject([{ path, stamp: second.stamp }]);
    });

    test("lets exactly one of several writers win", async () => {
      const path = "providers/a/acme/race.json";
      for (const round of [0, 1]) {
        const stamp = (await it.tree.read(path))?.stamp;
        const won = await Promise.all([0, 1, 2, 3].map((writer) => write(path, `${round} ${writer}`, stamp)));
        expect(won.filter(Boolean)).toHaveLength(1);
        expect(decodeText((await it.tree.read(path)).bytes)).toBe(`${round} ${won.indexOf(true)}`);
      }
    });

    test("lists by prefix, in path order", async () => {
      const paths = ["modules/b/be-x/n/aws.json", "modules/b/be/n/aws.json", "modules/b/be_x/n/aws.json"];
      for (const path of [...paths.toReversed(), "modules/b/bo/n/aws.json"]) await write(path, "{}");
      const listed = async (prefix: string) => (await listAll(it.tree, prefix)).map(({ path }) => path);
      expect(await listed("modules/b/be")).toEqual(paths);
      expect(await listed("modules/b/be/")).toEqual([paths[1]]);
      expect(await listed("modules/z/")).toEqual([]);
    });

    test("matches paths in any case, and keeps their spelling", async () => {
      const [stored, path] = ["keys/c/Case/Key.asc", "keys/c/case/key.asc"];
      await it.files.replace(stored, encodeText("1"), undefined);
      expect(await listAll(it.tree, "keys/c/case/")).toMatchObject([{ path }]);
      expect(await write(path, "2", (await it.tree.read(path)).stamp)).toBe(true);
      expect(decodeText(await it.files.read(stored))).toBe("2");
      expect(await it.files.read(path)).toBeUndefined();
    });
  });

  describe("the tree as plain files", () => {
    test("replaces and removes only what is as expected, and a repeat does no harm", async () => {
      const path = "providers/n/notes é.txt";
      const replace = (text?: string, old?: string) =>
        it.files.replace(path, text && encodeText(text), old && sha256(old));
      expect([await replace("a", "x"), await replace("a"), await replace("a"), await replace("b")]).toEqual([
        false,
        true,
        true,
        false,
      ]);
      expect([await replace("b", "a"), await replace(undefined, "a")]).toEqual([true, false]);
      expect((await it.files.page()).files).toContainEqual({ path, sha256: sha256("b"), size: 1 });
      expect((await it.files.page(path)).files.map((file) => file.path)).not.toContain(path);
      expect([await replace(undefined, "b"), await replace(undefined, "b")]).toEqual([true, true]);
      expect(await it.files.read(path)).toBeUndefined();
    });

    test.each([
      "../x",
      "/etc/x",
      "keys/../../x",
      ".registry/state.db",
      "keys/.git/config",
      "keys",
      "keys//x",
      "keys\\x",
    ])("refuses the path %s", async (path) => {
      await expect(it.files.read(path)).rejects.toThrow("not a path inside the data tree");
      await expect(it.files.replace(path, encodeText("x"), undefined)).rejects.toThrow("not a path inside");
    });
  });

  describe("blobs", () => {
    test.each([0, 1000, 5 * MIB, 6 * MIB + 1])("of %i bytes are staged, kept and read in ranges", async (size) => {
      const content = randomBytes(size);
      const staged = await it.blobs.stage(streamOf(content));
      expect(staged).toMatchObject({ size, sha256: sha256(content) });
      expect(await it.blobs.sizeOf(staged.sha256)).toBeUndefined();
      for (const offset of [Math.max(0, size - 10), 0])
        expect(Buffer.from(await staged.read({ offset, length: 20 }))).toEqual(content.subarray(offset, offset + 20));
      expect(await hashOf(staged.stream())).toBe(staged.sha256);
      await staged.keep();
      await staged[Symbol.asyncDispose]();
      expect(await it.blobs.sizeOf(staged.sha256)).toBe(size);
      expect(await hashOf(it.blobs.open(staged.sha256))).toBe(staged.sha256);
      if (size > 0)
        expect(await hashOf(it.blobs.open(staged.sha256, { offset: 5, length: 7 }))).toBe(
          sha256(content.subarray(5, 12)),
        );
    });

    test("are listed in order from any hash, and removed", async () => {
      const hashes = await Promise.all(["a", "b", "c"].map((text) => keepBlob(it.blobs, streamOf(encodeText(text)))));
      const [first, second, third] = hashes.sort();
      const listed = async (after?: string) => {
        const files = [];
        for await (const file of it.blobs.list(after)) if (hashes.includes(file.sha256)) files.push(file);
        return files;
      };
      expect(await listed()).toEqual(hashes.map((sha256) => ({ sha256, size: 1, usedAt: expect.any(Number) })));
      expect(await listed(first)).toMatchObject([{ sha256: second }, { sha256: third }]);
      for (const _ of [1, 2]) await it.blobs.remove(second);
      expect(await listed()).toMatchObject([{ sha256: first }, { sha256: third }]);
    });

    test("are checked, and set aside only while they are damaged", async () => {
      const keep = () => keepBlob(it.blobs, streamOf(encodeText("good")));
      const hash = await keep();
      expect(await it.blobs.check(hash, { setAside: true })).toBe("whole");
      await it.overwriteBlob(hash, "evil");
      expect([await it.blobs.check(hash), await it.blobs.sizeOf(hash)]).toEqual(["damaged", 4]);
      await it.blobs.check(hash, { setAside: true, onRead: once(async () => void (await keep())) });
      expect([await it.blobs.check(hash), await it.setAsideTexts()]).toEqual(["whole", []]);
      await it.overwriteBlob(hash, "evil");
      expect(await it.blobs.check(hash, { setAside: true })).toBe("damaged");
      expect([await it.blobs.check(hash), await it.setAsideTexts()]).toEqual(["missing", ["evil"]]);
    });

    test("leave nothing when discarded or cut short, and take only hashes for names", async () => {
      const staged = await it.blobs.stage(streamOf(encodeText("discarded")));
      await staged[Symbol.asyncDispose]();
      expect(await it.blobs.open(staged.sha256)).toBeUndefined();
      await expect(it.blobs.stage(failingAfter(new Uint8Array(6 * MIB)))).rejects.toThrow("cut short");
      await expect(it.blobs.sizeOf("../state.db")).rejects.toThrow("64 hex digits");
    });
  });

  describe("uploads", () => {
    test.each([0, 10, 5 * MIB + 1])("of %i bytes are kept until they are removed", async (size) => {
      const content = randomBytes(size);
      const key = sha256(content);
      await it.uploads.put(key, streamOf(content), size);
      expect([await it.uploads.sizeOf(key), await hashOf(it.uploads.open(key))]).toEqual([size, key]);
      await it.uploads.remove([key, sha256("never there")]);
      expect([await it.uploads.sizeOf(key), await it.uploads.open(key)]).toEqual([undefined, undefined]);
    });

    test("leave nothing when they fail or have another size", async () => {
      const [key, content] = [sha256("key"), encodeText("four")];
      await expect(it.uploads.put(key, streamOf(content), 5)).rejects.toThrow("stated 5 bytes");
      await expect(it.uploads.put(key, failingAfter(content), 4)).rejects.toThrow("cut short");
      expect(await it.uploads.sizeOf(key)).toBeUndefined();
    });
  });
});
