// @module-tag quick
import { expect, test } from "vitest";
import { parseAddress } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { filesMentionedIn } from "../../registry/domain/file-references.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { toRemember } from "../../registry/domain/remembered.ts";
import { HOUR } from "../../registry/domain/time.ts";
import { cleanUpStep } from "../../registry/removal/clean-up.ts";
import { deleteVersion } from "../../registry/removal/delete-version.ts";
import { holdingOf } from "../../registry/removal/holding.ts";
import { editPackage } from "../../registry/tree/edit-tree.ts";
import { readPackage } from "../../registry/tree/read-tree.ts";
import { keepBytes } from "../../registry/verify/staging.ts";
import { folderWith } from "../../testkit/files.ts";
import { registryInProcess } from "../support/registry.ts";

const NET = parseAddress("acme/net/aws");
const OTHER = "modules/a/acme/other/aws.json";

/** A registry with no job running, whose index therefore follows only its own writes. */
async function withSecret() {
  const registry = await registryInProcess();
  const { ports, partition, app } = registry;
  const [holding, { uploads }] = [holdingOf(partition), app.adapters];
  const kept = await keepBytes(ports.blobs, encodeText("secret"));
  await editPackage(ports, NET, { actor: "test", create: true }, (edit) =>
    edit.addVersion({ version: "v1.0.0", kept }),
  );
  return {
    ...registry,
    kept,
    isStored: async () => (await ports.blobs.sizeOf(keptHash(kept))) !== undefined,
    remove: () =>
      deleteVersion(
        holding,
        { address: NET, version: "1.0.0" },
        { actor: "test", reason: "Leak.", uploads, seesAll: true },
      ),
    async cleanUp(grace: number) {
      for (let cursor: string | undefined = ""; cursor !== undefined; )
        ({ cursor } = await cleanUpStep([holding], uploads, { actor: "test", grace, cursor }));
    },
  };
}

test("a file stays for a version that the index has not seen, or that is only in the outbox", async () => {
  const { data, ports, kept, remove, isStored } = await withSecret();
  const entry = { version: "2.0.0", kept };
  const sharers = async () => (await remove()).files.flatMap(({ sharers }) => sharers.map(({ version }) => version));
  folderWith({ [OTHER]: JSON.stringify({ versions: [entry] }) }, data);
  expect([await sharers(), await isStored()]).toEqual([["2.0.0"], true]);

  folderWith({ [OTHER]: '{"versions": []}' }, data);
  const remembered = [toRemember(OTHER, "2.0.0", entry)];
  const change = { id: "1", tree: "", path: OTHER, sha256: "", startedAt: Date.now(), events: [], remembered };
  await ports.outbox.add([change]);
  expect([await sharers(), await isStored()]).toEqual([["2.0.0"], true]);
  await ports.outbox.discard([change]);
  expect([await sharers(), await isStored()]).toEqual([[], false]);
});

test("a crawl that ends after the deletion keeps its other work, and what it stored goes again", async () => {
  const { ports, clock, kept, remove, isStored, cleanUp, request } = await withSecret();
  await remove();
  const [tombstone] = (await readPackage(ports.tree, NET))?.versions ?? [];
  // File times are coarser than the clock.
  await new Promise((resolve) => setTimeout(resolve, 20));
  await keepBytes(ports.blobs, encodeText("secret"));
  await editPackage(ports, NET, { actor: "crawler" }, (edit) => {
    edit.amendVersion("v1.0.0", { kept });
    edit.withdraw("v1.0.0", { reason: "Refused.", by: "registry" });
    edit.addVersion({ version: "v1.1.0" });
  });
  expect((await readPackage(ports.tree, NET))?.versions).toEqual([{ version: "v1.1.0" }, tombstone]);
  expect((await request(`/v1/files/${keptHash(kept)}/any`)).status).toBe(404);

  // It might have been an upload's, under another number.
  await cleanUp(24 * HOUR);
  expect(await isStored()).toBe(true);
  clock.ahead += HOUR + 1000;
  await cleanUp(24 * HOUR);
  expect(await isStored()).toBe(false);
});

test("the files of a version that only the tree had outlast a tree without it, until it is deleted", async () => {
  const { data, ports, partition, clock, kept, remove, isStored, cleanUp } = await withSecret();
  const own = await keepBytes(ports.blobs, encodeText("copied by sync"));
  const stored = async () => [await isStored(), (await ports.blobs.sizeOf(keptHash(own))) !== undefined];
  async function leaveTreeWith(versions: object[]) {
    folderWith({ [OTHER]: JSON.stringify({ versions }) }, data);
    await partition.refresh([OTHER]);
    for (const _day of [1, 2]) {
      await cleanUp(24 * HOUR);
      clock.ahead += 25 * HOUR;
    }
  }
  const versions = [
    { version: "1.0.0", kept },
    { version: "2.0.0", kept: own },
  ];
  await leaveTreeWith(versions);
  await remove();
  await leaveTreeWith([]);
  expect(await stored()).toEqual([true, true]);
  await leaveTreeWith(versions.map((entry) => ({ ...entry, withdrawn: { reason: "Leak.", deleted: true } })));
  expect(await stored()).toEqual([false, false]);
});

test("a hash is found in a file that is cut anywhere after it, or is in UTF-16", () => {
  const hash = "0123456789abcdef".repeat(4);
  const text = JSON.stringify({ versions: [{ version: "v1", kept: `sha256:${hash.toUpperCase()}`, notes: ["é"] }] });
  const end = text.indexOf(hash.toUpperCase()) + hash.length;
  for (let length = 0; length <= text.length; length++) {
    for (const encoding of ["utf8", "utf16le"] as const) {
      const found = filesMentionedIn(Buffer.from(text.slice(0, length), encoding));
      expect(found.map(({ sha256 }) => sha256)).toEqual(length < end ? [] : [hash]);
    }
  }
});
