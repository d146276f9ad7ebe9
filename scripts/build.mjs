// Bundles the program into dist/. The libraries that every start loads go into the bundle, since
// resolving their hundreds of files would take longer than the rest of a restart.
import { chmodSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";

const BUNDLED = [
  "commander",
  "drizzle-orm",
  "es-toolkit",
  "hono",
  "@hono/node-server",
  "jsonc-parser",
  "lru-cache",
  "p-timeout",
  "uint8array-extras",
  "zod",
];

const root = resolve(import.meta.dirname, "..");
const outdir = join(root, "dist");
const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { "tofu-registry": "cli/main.ts" },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Less text to scan at each start. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  mainFields: ["module", "main"],
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  // commander is CommonJS, and requires Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
  metafile: true,
  logLevel: "warning",
});

// Stale chunks are removed last, so that a build beside a running test never leaves dist/ empty.
const written = new Set(Object.keys(metafile.outputs).map((file) => relative(outdir, join(root, file))));
for (const file of readdirSync(outdir).filter((name) => !written.has(name)))
  rmSync(join(outdir, file), { recursive: true });
chmodSync(join(outdir, "tofu-registry.js"), 0o755);
