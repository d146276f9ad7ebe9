// @module-tag quick
import { expect, test } from "vitest";
import { readModuleFile, readProviderFile } from "../../registry/domain/package-file.ts";
import { importedVersion } from "../../testkit/trees.ts";

test.each([null, ""])("an optional field that is %j reads as absent, and a needed one as a flaw", (blank) => {
  const version = importedVersion("acme/cloud", "1.0.0");
  const targets = version.targets.map((target) => ({ ...target, h1: blank, size: blank }));
  expect(readProviderFile({ repository: blank, versions: [{ ...version, targets }] })).toEqual(
    readProviderFile({ versions: [version] }),
  );
  const module = readModuleFile({ versions: [{ version: "1.0.0", commit: blank }, { version: blank }] });
  expect(module.versions).toEqual([{ version: "1.0.0" }]);
  expect(module.flaws).toMatchObject([{ place: "versions[1].version" }]);
});
