// @module-tag quick
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { administerLocally } from "../../node/administration.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { LIMITS } from "../../registry/domain/limits.ts";
import { editPackage } from "../../registry/tree/edit-tree.ts";
import { folderWith } from "../../testkit/files.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { ADMIN_TOKEN, uploader } from "../publish/support.ts";
import { registryInProcess } from "../support/registry.ts";

const [NET, PATH] = ["acme/net/aws", "modules/a/acme/net/aws.json"];
const fileWith = (fields: object) => JSON.stringify({ published: true, versions: [{ version: "1.0.0" }], ...fields });

test.each([
  ["bytes", () => fileWith({ padding: "x".repeat(LIMITS.treeFileBytes - 100) }), "over the limit of 32 MiB"],
  ["values", () => fileWith({ padding: ",".repeat(LIMITS.valuesPerFile - 6) }), "over 2,000,000 values"],
  [
    "versions",
    () => fileWith({ versions: Array.from({ length: LIMITS.tagsPerRepository }, () => ({ version: "1.0.0" })) }),
    "at most 100,000 entries",
  ],
])("an upload that would take a package's file past its limit of %s is refused", async (_, content, reason) => {
  const data = folderWith({ [PATH]: content() });
  const before = sha256(readFileSync(join(data, PATH)));
  const { request } = await registryInProcess({ data, variables: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN } });
  const answer = await uploader(request).module(NET, "2.0.0", { "main.tf": "" });
  expect(answer).toMatchObject({ status: 409, errors: [expect.stringContaining(reason)] });
  expect(sha256(readFileSync(join(data, PATH)))).toBe(before);
  expect((await (await request(`/v1/modules/${NET}/versions`)).json()).modules[0].versions).toHaveLength(1);
});

test("a file that takes no more versions still takes a withdrawal", async () => {
  const data = folderWith({ [PATH]: fileWith({ padding: "x".repeat(LIMITS.treeFileBytes - 2000) }) });
  const { request, workspace } = await registryInProcess({
    data,
    variables: { TOFU_REGISTRY_ADMIN_TOKEN: ADMIN_TOKEN },
  });
  const answer = await uploader(request).module(NET, "2.0.0", { "main.tf": "" });
  expect(answer).toMatchObject({ status: 409, errors: [expect.stringContaining("are kept for withdrawals")] });
  await administerLocally(workspace, {}, (admin) =>
    admin.withdraw({ address: NET, version: "1.0.0", reason: "Broken." }),
  );
  expect(JSON.parse(readFileSync(join(data, PATH), "utf8")).versions[0].withdrawn.reason).toBe("Broken.");
});

test("no edit makes a valid entry invalid, and one that was invalid before stops none", async () => {
  const data = folderWith({ [PATH]: { versions: [{ version: "1.0.0" }, { version: "0.9.0", commit: "short" }] } });
  const { ports } = await registryInProcess({ data });
  const note = (count: number) =>
    editPackage(ports, parseAddress(NET), { actor: "test" }, (edit) =>
      edit.amendVersion("1.0.0", { notes: Array(count).fill("A note.") }),
    );
  await expect(note(LIMITS.entriesPerList + 1)).rejects.toThrow("versions[0].notes: must have at most 1,000 entries");
  expect(await note(LIMITS.entriesPerList)).toHaveLength(1);
});
