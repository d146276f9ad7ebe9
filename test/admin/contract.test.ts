import { describe } from "vitest";
import { accessCases } from "./access.cases.ts";
import { WAYS } from "./harness.ts";
import { lifecycleCases } from "./lifecycle.cases.ts";
import { packageCases } from "./packages.cases.ts";

// One suite holds every implementation of `Administration`.
describe.each(WAYS)("%s", (way) => {
  describe("access", () => accessCases(way));
  describe("lifecycle", () => lifecycleCases(way));
  describe("packages", () => packageCases(way));
});
