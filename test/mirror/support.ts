import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Command } from "commander";
import { packTar } from "modern-tar";
import { onTestFinished, vi } from "vitest";
import { settingOption } from "../../cli/options.ts";
import { mirrorCaches } from "../../node/server/jobs.ts";
import { ENGINE_SETTINGS } from "../../registry/engine/settings.ts";
import { collectGarbage, type GarbageOptions } from "../../registry/mirror/collect-garbage.ts";
import { MIRROR_SETTINGS } from "../../registry/mirror/settings.ts";
import type { Signer } from "../../testkit/gpg.ts";
import { temporaryFolder } from "../../testkit/processes.ts";
import { type ProviderAssetOptions, providerAssets } from "../../testkit/releases.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { registryInProcess } from "../support/registry.ts";

export const UP = "up.example.test";
export const bytesOf = async (response: Response) => Buffer.from(await response.arrayBuffer());

/** Sets environment variables until the test ends. */
export function setVariables(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

type Content = Uint8Array | object | ((response: ServerResponse) => void);
export type Site = Awaited<ReturnType<typeof startSite>>;

/** terraform reads a module's location from the header alone. */
const headersOf = ({ location }: { location?: string }) => ({
  "content-type": "application/json",
  ...(location && /^[!-~]+$/.test(location) && { "x-terraform-get": location }),
});

/** A registry made of files on a loopback server, which records what it is asked. */
export async function startSite(tls?: { cert: Buffer; key: Buffer }) {
  const files = new Map<string, Content>([
    ["/.well-known/terraform.json", { "providers.v1": "/p/", "modules.v1": "/m" }],
  ]);
  const requests: { path: string; headers: IncomingHttpHeaders }[] = [];
  const respond: RequestListener = ({ url = "", headers }, response) => {
    requests.push({ path: url, headers });
    const content = files.get(url.split("?")[0]);
    if (typeof content === "function") content(response);
    else if (content === undefined) response.writeHead(404).end();
    else if (content instanceof Uint8Array) response.end(content);
    else response.writeHead(200, headersOf(content)).end(JSON.stringify(content));
  };
  const server = (tls ? createTlsServer(tls, respond) : createServer(respond)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const lists = new Map<string, object[]>();
  const listed = (address: string, entry: object) =>
    lists.set(address, [...(lists.get(address) ?? []), entry]).get(address);

  return {
    url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    files,
    requests,
    stop,
    /** Answers the next request for a path in that way, and later ones as before. */
    once(path: string, answer: (response: ServerResponse) => void) {
      const usual = files.get(path);
      files.set(path, (response) => {
        files.set(path, usual);
        answer(response);
      });
    },
    count: (ending: string) => requests.filter(({ path }) => path.endsWith(ending)).length,
    /** Returns the paths of the release's files, and its download answers. `answer` is the first platform's. */
    provider(
      address: string,
      version: string,
      options: Partial<ProviderAssetOptions> & { signer?: Signer; keys?: string[]; discovered?: string } = {},
    ) {
      const { platforms = ["linux_amd64", "darwin_arm64"], signer, discovered } = options;
      const repository = `terraform-provider-${address.split("/")[1]}`;
      const assets = providerAssets({ repository, version, ...options, platforms });
      for (const [name, bytes] of Object.entries(assets)) files.set(`/files/${name}`, bytes);
      const prefix = `/files/${repository}_${version}`;
      const keys = options.keys ?? (signer ? [signer.publicKey()] : []);
      const builds = platforms.map((platform) => ({ os: platform.split("_")[0], arch: platform.split("_")[1] }));
      const answers = builds.map(({ os, arch }) => {
        const filename = `${repository}_${version}_${os}_${arch}.zip`;
        const answer = {
          protocols: ["6.0"],
          os,
          arch,
          filename,
          download_url: `/files/${filename}`,
          shasums_url: `${prefix}_SHA256SUMS`,
          shasums_signature_url: `${prefix}_SHA256SUMS.sig`,
          shasum: sha256(assets[filename]),
          signing_keys: { gpg_public_keys: keys.map((ascii_armor) => ({ ascii_armor })) },
        };
        files.set(`/p/${address}/${version}/download/${os}/${arch}`, answer);
        return answer;
      });
      const versions = listed(address, { version, protocols: ["6.0"], platforms: builds, discovered });
      files.set(`/p/${address}/versions`, { versions });
      const [answer] = answers;
      return {
        answer,
        answers,
        zip: answer.download_url,
        sums: answer.shasums_url,
        bytes: Buffer.from(assets[answer.filename]),
      };
    },
    module(address: string, version: string, location: string) {
      files.set(`/m/${address}/versions`, { modules: [{ versions: listed(address, { version }) }] });
      files.set(`/m/${address}/${version}/download`, { location });
    },
  };
}

/** Makes the site answer for the packages that it has now only to that token. Their files stay open, as signed links are. */
export function requireToken(site: Site, token: string) {
  for (const [path, content] of site.files) {
    if (!/^\/[pm]\//.test(path) || typeof content === "function") continue;
    site.files.set(path, (response) => {
      if (response.req.headers.authorization !== `Bearer ${token}`) response.writeHead(404).end();
      else response.writeHead(200, headersOf(content as object)).end(JSON.stringify(content));
    });
  }
}

export async function tarball(files: Record<string, string | { link: string }>) {
  const entries = Object.entries(files).map(([name, body]) =>
    typeof body === "string"
      ? { header: { name, size: Buffer.byteLength(body) }, body }
      : { header: { name, size: 0, type: "symlink" as const, linkname: body.link } },
  );
  return gzipSync(await packTar(entries));
}

export type Registry = Awaited<ReturnType<typeof openRegistry>>;

/** The server's own assembly with the given flags, in this process, and with a clock that the test can move. */
export async function openRegistry(
  args: string[],
  { data = temporaryFolder(), privateNamespaces = [] as string[], unsigned = "countersign" as const } = {},
) {
  const command = new Command().exitOverride();
  for (const key of Object.keys({ ...MIRROR_SETTINGS, ...ENGINE_SETTINGS })) command.addOption(settingOption(key));
  const flags = { ...command.parse(args, { from: "user" }).opts(), unsigned };
  const { app, ports, clock, logged, request: get } = await registryInProcess({ data, flags, variables: process.env });
  for (const namespace of privateNamespaces) await app.adapters.accessStore.setPrivate(namespace, true);
  const json = async (path: string) => (await get(path)).json();
  return {
    data,
    logged,
    get,
    json,
    ports,
    app,
    stores: app.adapters.mirrorStores,
    gc: async (options: GarbageOptions) => collectGarbage(ports.hasher, await mirrorCaches(app), options),
    pass(milliseconds: number) {
      clock.ahead += milliseconds;
    },
    mirrored: async (address: string, host = UP) =>
      Object.keys((await json(`/v1/mirror/${host}/${address}/index.json`)).versions),
    zip: (address: string, version: string, platform = "linux_amd64") =>
      get(`/v1/mirror/${UP}/${address}/${version}/${platform}.zip`),
    /** The status and the message of an error. */
    async failure(path: string) {
      const response = await get(path);
      return `${response.status} ${(await response.json()).errors}`;
    },
    stateFiles: () => stateFiles(data),
  };
}

/** The names of everything in a data folder's state. A stored file's is its checksum. */
export function stateFiles(data: string) {
  const entries = readdirSync(join(data, ".registry"), { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map(({ name, parentPath }) => (parentPath.endsWith("staging") ? "staged" : name));
}

export const from = (site: { url: string }, host = UP) => ["--upstream", `${host}=${site.url}`];
