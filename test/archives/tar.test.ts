// @module-tag quick
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { bytesOf, decodeText, readAll, streamFrom } from "../../registry/domain/bytes.ts";
import { gunzip } from "../../registry/domain/gunzip.ts";
import { MIB } from "../../registry/domain/limits.ts";
import { tarGzEntries } from "../../registry/domain/tar.ts";
import { nodeHasher } from "../../registry/storage/node/hasher.ts";
import {
  delivered,
  delivery,
  filesNamed,
  holds,
  incompressibleText,
  tarOf,
  text,
} from "../../testkit/archive-samples.ts";

const files = filesNamed(["a", "b", "c", "d", "e", "f", "g", "h"]);
const whole = async (body: AsyncIterable<Uint8Array>) => decodeText(await bytesOf(body));

describe.each([
  ["pako", gunzip],
  ["zlib", nodeHasher.gunzip],
])("with %s", (_, gunzip) => {
  const entriesOf = (stream: ReadableStream) => tarGzEntries(stream, Infinity, "It", gunzip);

  async function readEvery(stream: ReadableStream) {
    for await (const { body } of entriesOf(stream)) await whole(body);
  }

  test("whatever is done with the other bodies, one that is read is whole", () => {
    const uses = fc.array(fc.constantFrom("read", "skip", "cancel", "start", "overflow"), {
      minLength: 8,
      maxLength: 8,
    });
    return holds(
      fc.asyncProperty(files, delivery, uses, async (entries, how, use) => {
        const seen: unknown[] = [];
        for await (const { header, body } of entriesOf(delivered(gzipSync(await tarOf(entries)), how).stream)) {
          const action = use[seen.length];
          if (action === "cancel") await streamFrom(body).cancel();
          if (action === "start") await body[Symbol.asyncIterator]().next();
          if (action === "overflow") await readAll(streamFrom(body), 600, "It").catch(() => undefined);
          seen.push([header.name, action === "read" ? await whole(body) : undefined]);
        }
        expect(seen).toEqual(entries.map(([name, content], at) => [name, use[at] === "read" ? content : undefined]));
      }),
      150,
    );
  });

  test("an archive that is cut anywhere fails, inside its compression or outside", () =>
    holds(
      fc.asyncProperty(files, delivery, fc.nat(), fc.boolean(), async (entries, how, cut, isInside) => {
        const tar = await tarOf(entries);
        const shortened = (bytes: Uint8Array) => bytes.subarray(0, cut % bytes.length);
        const archive = isInside ? gzipSync(shortened(tar)) : shortened(gzipSync(tar));
        await expect(readEvery(delivered(archive, how).stream)).rejects.toThrow(/truncated|unexpected end/);
      }),
      80,
    ));

  test("a wrong checksum fails it", async () => {
    const archive = gzipSync(await tarOf([["a", "text"]]));
    archive[archive.length - 6] ^= 1;
    await expect(readEvery(delivered(archive, { sizes: [7] }).stream)).rejects.toThrow("incorrect data check");
  });

  test("a gzip of several members, padded with zeros, is read whole", () =>
    holds(
      fc.asyncProperty(
        fc.array(text, { minLength: 1, maxLength: 3 }),
        delivery,
        fc.nat(3000),
        async (parts, how, pad) => {
          const members = parts.map((part) => gzipSync(part));
          const bytes = Buffer.concat([...members, Buffer.alloc(pad)]);
          for (const sizes of [how.sizes, members.map(({ length }) => length)])
            expect(await whole(gunzip(delivered(bytes, { sizes }).stream))).toBe(parts.join(""));
        },
      ),
    ));

  test("the source is taken only as fast as it is read, and released when the reader stops", async () => {
    const tar = await tarOf([["large", incompressibleText(16 * MIB)]]);
    const source = delivered(gzipSync(tar, { level: 0 }), { sizes: [65_536] });
    for await (const { body } of entriesOf(source.stream)) {
      await body[Symbol.asyncIterator]().next();
      for (let turn = 0; turn < 50; turn++) await new Promise(setImmediate);
      break;
    }
    await vi.waitFor(() => expect(source.isReleased).toBe(true));
    expect(source.taken).toBeLessThan(2 * MIB);
  });
});
