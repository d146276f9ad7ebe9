import { describe } from "vitest";
import { accessCases } from "./access.cases.ts";
import { crawlCases, submissionCases } from "./crawls.cases.ts";
import { deleteCases } from "./delete.cases.ts";
import type { Way } from "./harness.ts";
import { keyCases } from "./keys.cases.ts";
import { lifecycleCases } from "./lifecycle.cases.ts";
import { mirrorCases } from "./mirror.cases.ts";
import { moveCases } from "./moves.cases.ts";
import { notifyCases } from "./notify.cases.ts";
import { packageCases } from "./packages.cases.ts";
import { usageCases } from "./usage.cases.ts";
import { verifyCases } from "./verify.cases.ts";

/** The one suite for every implementation of `Administration`. Each way has a file, so that they run side by side. */
export function administrationContract(way: Way) {
  describe("access", () => accessCases(way));
  describe("lifecycle", () => lifecycleCases(way));
  describe("keys", () => keyCases(way));
  describe("moves", () => moveCases(way));
  describe("verify", () => verifyCases(way));
  describe("mirror", () => mirrorCases(way));
  describe("notify", () => notifyCases(way));
  describe("crawls", () => crawlCases(way));
  describe("submissions", () => submissionCases(way));
  describe("delete", () => deleteCases(way));
  describe("packages", () => packageCases(way));
  describe("usage", () => usageCases(way));
}
