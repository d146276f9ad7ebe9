import { randomBytes } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { decodeText, encodeText, streamOf } from "../../registry/domain/bytes.ts";
import { parseUpstream } from "../../registry/domain/host.ts";
import { PART_BYTES } from "../../registry/ports/object-store.ts";
import { NO_OUTBOX } from "../../registry/ports/outbox.ts";
import { listAll } from "../../registry/ports/tree.ts";
import { ownCountersigner } from "../../registry/repair/signing-key.ts";
import { PRIVATE_ROOT } from "../../registry/storage/object/layout.ts";
import { createObjectMirrorStores } from "../../registry/storage/object/object-mirror-stores.ts";
import { createObjectTree } from "../../registry/storage/object/object-tree.ts";
import { removeOlder } from "../../registry/storage/object/object-uploads.ts";
import { createObjectSigningKey } from "../../registry/storage/object/signing-key.ts";
import { OBJECT_STORE_PLATFORMS, useAdapters } from "./adapters.ts";

describe.each(OBJECT_STORE_PLATFORMS)("on %s", (platform) => {
  const it = useAdapters(platform);
  const put = (key: string, text: string, options?: object) => it.store.put(key, encodeText(text), options);
  const textAt = async (key: string, range?) => decodeText(await (await it.store.get(key, range)).bytes());
  const keysIn = async (prefix: string, after?: string) =>
    (await it.store.list(prefix, { after })).objects.map(({ key }) => key);

  test("an object is read whole or in a range, with its metadata, until it is removed", async () => {
    const [key, metadata] = ["one/a+b é", { path: "A" }];
    await put(key, "content", { metadata });
    const info = await it.store.head(key);
    expect(info).toEqual({
      key,
      size: 7,
      metadata,
      etag: expect.any(String),
      modifiedAt: expect.closeTo(Date.now(), -5),
    });
    expect(await it.store.list("one/", { withMetadata: true })).toEqual({ objects: [info] });
    expect([await textAt(key), await textAt(key, { offset: 3, length: 2 })]).toEqual(["content", "te"]);
    await it.store.remove([key, "one/never there"]);
    expect([await it.store.head(key), await it.store.get(key)]).toEqual([undefined, undefined]);
  });

  test("a write with a condition needs that ETag, or no object, and one without always succeeds", async () => {
    const [key, absent] = ["conditional", { ifMatch: null }];
    expect([await put(key, "1", absent), await put(key, "lost", absent)]).toEqual([true, false]);
    const first = { ifMatch: (await it.store.head(key)).etag };
    expect([await put(key, "2", first), await put(key, "lost", first), await textAt(key)]).toEqual([true, false, "2"]);
    expect([await put(key, "3"), await textAt(key)]).toEqual([true, "3"]);
  });

  test("parts are stored all or not at all", async () => {
    const content = new Uint8Array(randomBytes(PART_BYTES + 1));
    async function* parts(failure?: Error) {
      yield content.slice(0, PART_BYTES);
      if (failure) throw failure;
      yield content.slice(PART_BYTES);
    }
    await expect(it.store.putParts("parts", parts(new Error("cut short")))).rejects.toThrow("cut short");
    expect(await it.store.head("parts")).toBeUndefined();
    await it.store.putParts("parts", parts());
    expect(Buffer.from(content).equals(await (await it.store.get("parts")).bytes())).toBe(true);
  });

  test("keys are listed in byte order after a given one, and old objects can be removed", async () => {
    const keys = ["list/a-b", "list/a/b", "list/a_b"];
    for (const key of ["listed", ...keys.toReversed()]) await put(key, "");
    await removeOlder(it.store, "list/", Date.now() - 60_000);
    expect([await keysIn("list/"), await keysIn("list/", keys[0])]).toEqual([keys, keys.slice(1)]);
    await removeOlder(it.store, "list/", Date.now() + 60_000);
    expect(await keysIn("list")).toEqual(["listed"]);
  });

  test("a tree is listed across pages", async () => {
    const paths = ["a", "b", "c"].map((name) => `providers/a/acme/${name}.json`);
    async function list(prefix: string, options: object) {
      const [first, second] = (await it.store.list(prefix, options)).objects;
      return { objects: first ? [first] : [], next: second && first.key };
    }
    const tree = createObjectTree({ ...it.store, list }, it.hasher, "paged/");
    for (const path of ["keys/a/acme/key.asc", ...paths]) await tree.write(path, encodeText("{}"), undefined);
    expect((await listAll(tree, "providers/")).map(({ path }) => path)).toEqual(paths);
    expect(await tree.files.page(paths[0])).toMatchObject({ files: [{ path: paths[1] }], cursor: paths[1] });
  });

  test("the adapters use the keys that existing buckets have, and agree on one signing key", async () => {
    const [bytes, path] = [encodeText("{}"), "providers/a/Acme/one.json"];
    const sha256 = it.hasher.sha256(bytes);
    const before = await keysIn("");
    const upstream = createObjectMirrorStores(it.store, it.hasher).upstream(parseUpstream("example.com").host);
    for (const tree of [it.tree, upstream.tree, createObjectTree(it.store, it.hasher, PRIVATE_ROOT)])
      await tree.write(path, bytes, undefined);
    for (const blobs of [it.blobs, upstream.cache, upstream.permanent])
      await (await blobs.stage(streamOf(bytes))).keep();
    await it.uploads.put(sha256, streamOf(bytes), 2);
    const ports = { outbox: NO_OUTBOX, hasher: it.hasher, clock: Date, log: { warn: vi.fn() } };
    const keyId = async () => (await ownCountersigner(ports, createObjectSigningKey(it.store))).keyId;
    const [first, second] = await Promise.all([keyId(), keyId()]);
    expect([first, second]).toEqual([expect.stringMatching(/^[0-9A-F]{16}$/), first]);
    expect(Buffer.from(await (await it.store.get("state/signing-key.asc")).bytes()).toString()).toContain(
      "PRIVATE KEY",
    );
    expect((await keysIn("")).filter((key) => !before.includes(key))).toEqual([
      `blobs/${sha256}`,
      "private/tree/providers/a/acme/one.json",
      "state/signing-key.asc",
      "tree/providers/a/acme/one.json",
      `uploads/${sha256}`,
      `upstreams/example.com/blobs/${sha256}`,
      `upstreams/example.com/cache/blobs/${sha256}`,
      "upstreams/example.com/tree/providers/a/acme/one.json",
    ]);
    expect((await it.store.head("tree/providers/a/acme/one.json")).metadata).toEqual({ path, sha256 });

    const stores = createObjectMirrorStores(it.store, it.hasher);
    const hosts = ["example.com", "example.com.au", "example.com0", "example.com:8443"];
    for (const host of hosts.slice(1))
      await stores.upstream(parseUpstream(host).host).tree.write(path, bytes, undefined);
    expect(await stores.findHosts?.()).toEqual(hosts);
  });
});
