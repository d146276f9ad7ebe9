import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { listenOnLoopback } from "./servers.ts";
import { ROOT } from "./tools.ts";

const isInstalled = (name: string) => existsSync(join(ROOT, "node_modules", name, "package.json"));

/** An npm registry on loopback, which has the packages in this checkout's node_modules. */
export async function startNpmRegistry() {
  const tarballs = new Map<string, Buffer>();

  function tarballOf(folder: string) {
    // Uncompressed, which npm also takes and is quicker.
    const args = ["cf", "-", "-C", dirname(folder), basename(folder)];
    if (!tarballs.has(folder)) tarballs.set(folder, execFileSync("tar", args, { maxBuffer: Infinity }));
    return tarballs.get(folder);
  }

  const server = createServer((request, response) => {
    const [name, file] = decodeURIComponent(request.url ?? "")
      .slice(1)
      .split("/-/");
    const folder = join(ROOT, "node_modules", name);
    if (!isInstalled(name)) return void response.writeHead(404).end("{}");
    if (file) return void response.end(tarballOf(folder));
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    // Those of other platforms are not here, and `npm ci` refuses a lock file that lacks one.
    const optional = Object.entries(manifest.optionalDependencies ?? {});
    manifest.optionalDependencies = Object.fromEntries(optional.filter(([name]) => isInstalled(name)));
    const { version } = manifest;
    const dist = { tarball: `http://${request.headers.host}/${name}/-/${basename(name)}-${version}.tgz` };
    response.end(
      JSON.stringify({ name, "dist-tags": { latest: version }, versions: { [version]: { ...manifest, dist } } }),
    );
  });
  const port = await listenOnLoopback(server);
  return { url: `http://127.0.0.1:${port}/`, close: () => void server.close() };
}
