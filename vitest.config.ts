import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const QUICK_TAG = "// @module-tag quick\n";

/** Chosen here because vitest's own filter by tag still loads every file. */
function quickFiles(): string[] {
  const paths = readdirSync(join(import.meta.dirname, "test"), { recursive: true }).map((path) => `test/${path}`);
  return paths.filter(
    (path) => path.endsWith(".test.ts") && readFileSync(join(import.meta.dirname, path), "utf8").startsWith(QUICK_TAG),
  );
}

/** vitest starts the largest files first. The admin contract's files are the smallest, and take the longest. */
class ContractFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const place = ({ moduleId }: TestSpecification): number => (moduleId.includes("/admin/contract-") ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => place(a) - place(b));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? quickFiles() : ["test/**/*.test.ts"],
    tags: [{ name: "quick", description: "Run by `npm run test:quick`." }],
    globalSetup: [mode === "quick" ? "test/support/quick-setup.ts" : "test/support/global-setup.ts"],
    setupFiles: ["test/support/each-file.ts"],
    // Tests mostly wait for the programs that they start, so even two cores can run three files.
    maxWorkers: Math.max(3, Math.min(8, availableParallelism() - 1)),
    sequence: { sequencer: ContractFirst },
    testTimeout: 240_000,
    hookTimeout: 240_000,
  },
}));
