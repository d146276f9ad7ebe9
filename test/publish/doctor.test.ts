import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { diagnose } from "../../node/doctor/diagnose.ts";
import { networkFault } from "../../node/net/network-faults.ts";
import { proxyFor } from "../../node/net/network-settings.ts";
import { hostBlock } from "../../registry/client/client-config.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { parseHost } from "../../registry/domain/host.ts";
import type { Step } from "../../registry/domain/steps.ts";
import { createProject, requireProvider, THIS_PLATFORM, useModule } from "../../testkit/clients.ts";
import { folderWith } from "../../testkit/files.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { type Environment, temporaryFolder } from "../../testkit/processes.ts";
import { providerAssets, zipOf } from "../../testkit/releases.ts";
import { createCertificate, listenOn, tlsOf } from "../../testkit/servers.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { tarGz } from "../../testkit/tar.ts";
import { lacks } from "../../testkit/tools.ts";
import { cli, startRegistry } from "./support.ts";

const [PROVIDER, MODULE] = ["acme/cloud", "acme/net/aws"];
const PREFIX = "terraform-provider-cloud_1.0.0";
const ZIP = `${PREFIX}_${THIS_PLATFORM}.zip`;
const DISCOVERY = "/.well-known/terraform.json";
const VERSIONS = `/p/${PROVIDER}/versions`;
const PACKAGE = `/p/${PROVIDER}/1.0.0/download/${THIS_PLATFORM.replace("_", "/")}`;
const LOCATION = `/m/${MODULE}/1.0.0/download`;

// Parsing the system's authorities would be most of each run, so it is done once for each SSL_CERT_FILE.
vi.mock("../../node/net/network-settings.ts", async (original) => {
  const settings = await original<typeof import("../../node/net/network-settings.ts")>();
  const known = new Map<string | undefined, ReturnType<typeof settings.clientTrust>>();
  function clientTrust() {
    const file = process.env.SSL_CERT_FILE;
    return known.get(file) ?? known.set(file, settings.clientTrust()).get(file);
  }
  return { ...settings, clientTrust };
});

/** Runs doctor in this process, which is quicker. Returns its last step, and all that it said. */
async function examine(host: string, address: string | undefined, env: Environment) {
  const clean = {
    HOME: temporaryFolder(),
    XDG_CONFIG_HOME: undefined,
    TF_CLI_CONFIG_FILE: undefined,
    TOFU_REGISTRY_TOKEN: undefined,
  };
  for (const [name, value] of Object.entries({ ...clean, ...env })) vi.stubEnv(name, value);
  const steps: Step[] = [];
  try {
    const wanted = { address: address ? parseAddress(address) : undefined, platform: THIS_PLATFORM };
    await diagnose(parseHost(host), wanted, (step) => steps.push(step));
  } finally {
    vi.unstubAllEnvs();
  }
  const notable = steps.filter(({ outcome }) => outcome !== "passed");
  return notable.map(({ outcome, name, detail }) => `${outcome} ${name}: ${detail}`).join("\n") || "healthy";
}

test.skipIf(lacks("tofu"))("each fault of a registry is named, and tofu agrees on which are fatal", async () => {
  type Answer = { status?: number; headers?: Record<string, string>; body?: string | Uint8Array };
  const json = (value: unknown): Answer => ({
    headers: { "content-type": "application/json" },
    body: JSON.stringify(value),
  });
  const past = new Date(Date.now() - 9 * 86_400_000);
  const [signer, revoked, expired] = [createSigner(), createSigner(), createSigner({ createdAt: past, expires: "2d" })];
  const assets = providerAssets({
    repository: "terraform-provider-cloud",
    version: "1.0.0",
    platforms: [THIS_PLATFORM],
    signer,
  });
  const sums = Buffer.from(assets[`${PREFIX}_SHA256SUMS`]).toString();
  const byRevoked = revoked.sign(sums);
  revoked.revoke();
  const [os, arch] = THIS_PLATFORM.split("_");
  const keys = (...armors: string[]) => ({
    signing_keys: { gpg_public_keys: armors.map((ascii_armor) => ({ ascii_armor })) },
  });
  const found = {
    os,
    arch,
    protocols: ["5.0"],
    filename: ZIP,
    shasum: sha256(assets[ZIP]),
    download_url: "/zip",
    shasums_url: "/sums",
    shasums_signature_url: "/sig",
    ...keys(signer.publicKey()),
  };
  const offering = (changes: object) => ({ [PACKAGE]: json({ ...found, ...changes }) });
  const listed = { version: "1.0.0", protocols: ["5.0"], platforms: [{ os, arch }] };
  const at = (location: string) => ({ [LOCATION]: { status: 204, headers: { "x-terraform-get": location } } });
  const signed = (text: string) => ({ "/sums": { body: text }, "/sig": { body: signer.sign(text) } });
  const page = { headers: { "content-type": "text/html" }, body: "<html>" };
  const main = { "main.tf": 'output "a" { value = 1 }' };
  const sound: Record<string, Answer> = {
    [DISCOVERY]: json({ "providers.v1": "/p/", "modules.v1": "/m" }),
    [VERSIONS]: json({ versions: [listed] }),
    [`/m/${MODULE}/versions`]: json({ modules: [{ versions: [{ version: "1.0.0" }] }] }),
    "/zip": { body: assets[ZIP] },
    "/m.tar.gz": { body: await tarGz(main) },
    "/m.zip": { body: zipOf(main) },
    ...offering({}),
    ...signed(sums),
    ...at("/m.tar.gz"),
  };
  let answers = sound;
  const certificate = createCertificate();
  const server = await listenOn(({ url = "" }, response) => {
    const { status = 200, headers, body } = answers[url] ?? { status: 404 };
    response.writeHead(status, headers).end(body);
  }, tlsOf(certificate));
  const closed = await listenOn(() => undefined);
  closed.close();
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repository = github.createRepo("acme/net");
  repository.commit({ "sub/main.tf": main["main.tf"] });
  repository.tag("v1.0.0");

  const cases: [string, Record<string, Answer>, RegExp][] = [
    [PROVIDER, {}, /^healthy/],
    [PROVIDER, { [DISCOVERY]: { status: 404 } }, /^failed discovery.*answered 404/],
    [PROVIDER, { [DISCOVERY]: page }, /^failed discovery.*sign-in proxy/],
    [
      PROVIDER,
      { [DISCOVERY]: { ...sound[DISCOVERY], headers: { "content-type": "text/plain" } } },
      /^failed discovery.*insist on application\/json/,
    ],
    [PROVIDER, { [DISCOVERY]: json([]) }, /^failed discovery.*not a JSON object/],
    [PROVIDER, { [DISCOVERY]: json({ "modules.v1": "/m/" }) }, /^failed discovery.*no providers\.v1/],
    [PROVIDER, { [DISCOVERY]: json({ "providers.v1": "/p" }) }, /^failed discovery.*End it with/],
    [PROVIDER, { [DISCOVERY]: { status: 401 } }, /^failed credentials.*env 'TF_TOKEN_127_0_0_1:\d+=TOKEN'/],
    [
      PROVIDER,
      { [DISCOVERY]: json({ "providers.v1": `${closed.url}/p/` }) },
      /^failed listing: Nothing listens.*--public-url/,
    ],
    [PROVIDER, { [VERSIONS]: { status: 404 } }, /^failed listing.*private one looks the same/],
    [PROVIDER, { [VERSIONS]: { ...json({ errors: ["Disk full"] }), status: 500 } }, /^failed listing.*500.*Disk full/],
    [PROVIDER, { [VERSIONS]: page }, /^failed listing.*web page/],
    [PROVIDER, { [VERSIONS]: json({ versions: [] }) }, /^failed listing.*No version/],
    [PROVIDER, { [VERSIONS]: json({ versions: [listed, { version: "latest" }] }) }, /^failed listing.*rejects all/],
    [PROVIDER, { [VERSIONS]: json({ versions: [listed, { version: "v0.1.0" }] }) }, /^failed listing.*rejects all/],
    [PROVIDER, { [VERSIONS]: json({ versions: [listed], warnings: ["Archived."] }) }, /^warning listing.*Archived\.$/],
    [
      PROVIDER,
      {
        [VERSIONS]: json({ versions: [{ ...listed, platforms: [{ os: "plan9", arch }] }] }),
        [PACKAGE]: { status: 404 },
      },
      /^failed package.*It has: plan9/,
    ],
    [PROVIDER, offering({ protocols: ["4.0"] }), /^failed package.*protocol 4\.0/],
    [PROVIDER, { "/sums": { status: 401 } }, /^failed checksums.*never send a token/],
    [PROVIDER, signed(`\n${sums}`), /^failed checksums.*blank line/],
    [PROVIDER, signed(sums.replaceAll("  ", " *")), /^failed checksums.*no line for exactly/],
    [PROVIDER, offering({ shasum: sha256("") }), /^failed checksums.*disagree/],
    [PROVIDER, { "/sig": { status: 404 } }, /^failed signature.*not there/],
    [PROVIDER, { "/sig": { body: signer.sign(sums, { armor: true }) } }, /^failed signature.*armored/],
    [PROVIDER, { "/sig": { body: signer.sign("other") } }, /^failed signature.*does not match/],
    [PROVIDER, offering(keys()), /^failed signature.*no key/],
    [PROVIDER, offering(keys("rubbish", signer.publicKey())), /^failed signature.*cannot be read/],
    [PROVIDER, offering(keys(expired.publicKey())), /^failed signature.*not registered/],
    [PROVIDER, { ...offering(keys(revoked.publicKey())), "/sig": { body: byRevoked } }, /^failed signature.*revoked/],
    [
      PROVIDER,
      { ...offering(keys(expired.publicKey())), "/sig": { body: expired.sign(sums, { at: past }) } },
      /^warning signature.*expired[^\n]*$/,
    ],
    [PROVIDER, { "/zip": { status: 403 } }, /^failed download.*never send a token(?!.*code host)/],
    [
      PROVIDER,
      offering({ download_url: `${github.url}/acme/private/releases/download/v1/a.zip` }),
      /^failed download.*is on 127.*code host/,
    ],
    [PROVIDER, { "/zip": { body: zipOf({ a: "" }) } }, /^failed download.*SHA256SUMS says/],
    [MODULE, {}, /^healthy/],
    [MODULE, at("/m.zip"), /^healthy/],
    [MODULE, at(`git::${github.url}/acme/net//sub?ref=v1.0.0`), /^healthy/],
    [MODULE, at(`git::${github.url}/acme/private?ref=v1.0.0`), /^failed download: git cannot fetch/],
    [MODULE, { [LOCATION]: json({ location: "/m.tar.gz" }) }, /^warning location.*terraform fails\.$/],
    [MODULE, at("m.tar.gz"), /^failed location.*no URL/],
    [
      MODULE,
      { ...at("/m.tar.gz?z=1&a=2"), "/m.tar.gz?z=1&a=2": sound["/m.tar.gz"], "/m.tar.gz?a=2&z=1": { status: 403 } },
      /^failed download(?!.*z=1).*403/,
    ],
    [MODULE, { "/m.tar.gz": page }, /^failed download.*not a whole tar\.gz/],
  ];
  // An empty folder spares tofu the system's authorities too.
  const env = { SSL_CERT_FILE: certificate.cert, SSL_CERT_DIR: temporaryFolder() };
  for (const [address, fault, expected] of cases) {
    answers = { ...sound, ...fault };
    const source = `${server.host}/${address}`;
    const project = createProject("tofu", address === PROVIDER ? requireProvider(source) : useModule(source), {
      env: { ...env, TF_REGISTRY_DISCOVERY_RETRY: "0", TF_PROVIDER_DOWNLOAD_RETRY: "0", GIT_TERMINAL_PROMPT: "0" },
    });
    const [verdict, init] = await Promise.all([examine(server.host, address, env), project.init()]);
    expect.soft(verdict).toMatch(expected);
    expect.soft(init.code === 0, `${verdict}\n${init.output}`).toBe(!verdict.includes("failed "));
  }
  answers = { ...sound, "/m.tar.gz": { body: await tarGz({ "net-1.0/main.tf": "" }) } };
  expect(await examine(server.host, MODULE, env)).toMatch(/^failed download.*empty module.*\/\/net-1\.0/);

  github.site.privateMode = true;
  answers = { ...sound, ...at(`git::${github.url}/acme/net//sub?ref=v1.0.0`) };
  const signedIn = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "http.extraHeader",
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa("me:mine")}`,
  };
  expect(await examine(server.host, MODULE, { ...env, ...signedIn })).toMatch(/^warning download.*no account on 127/);
});

test("each way of not getting through is named", async () => {
  const certificate = createCertificate();
  const folder = temporaryFolder();
  const { cert, key } = createCertificate("DNS:other.test");
  const [secure, misnamed, plain, closed] = await Promise.all(
    [tlsOf(certificate), tlsOf({ cert, key }), undefined, undefined].map((tls) =>
      listenOn((_, response) => response.end(), tls),
    ),
  );
  closed.close();
  expect(await examine(closed.host, undefined, {})).toMatch(/^failed connection: Nothing listens/);
  expect(await examine(plain.host, undefined, {})).toMatch(/^failed tls.*plain HTTP/);
  expect(await examine(secure.host, undefined, {})).toMatch(/^failed tls.*SSL_CERT_FILE/);
  expect(await examine(misnamed.host, undefined, { SSL_CERT_FILE: cert })).toMatch(
    /^failed tls.*is for DNS:other\.test/,
  );
  expect(await examine("localhost:1", MODULE, {})).toMatch(/^failed address.*needs a dot/);

  const old = join(folder, "old.pem");
  execFileSync("openssl", ["x509", "-in", certificate.cert, "-signkey", certificate.key, "-days", "-1", "-out", old], {
    stdio: "pipe",
  });
  const outdated = await listenOn((_, response) => response.end(), tlsOf({ ...certificate, cert: old }));
  expect(await examine(outdated.host, undefined, { SSL_CERT_FILE: old })).toMatch(/^failed tls.*has expired/);

  // The proxy is down, so that the name is never looked up.
  expect(
    await examine("registry.example.test", undefined, { HTTPS_PROXY: closed.url, NO_PROXY: "", no_proxy: "" }),
  ).toMatch(/^failed connection.*through the proxy/);
  const url = new URL("https://a.example.test");
  expect(
    ["", "other.test, .example.test", "ample.test", "*"].map((no_proxy) =>
      proxyFor(url, { https_proxy: "p:1", no_proxy }),
    ),
  ).toEqual(["http://p:1", undefined, "http://p:1", undefined]);
  expect(
    networkFault(new Error("", { cause: Object.assign(new Error(), { code: "ENOTFOUND" }) }), new URL(closed.url))
      .detail,
  ).toMatch(/does not resolve/);
});

test.skipIf(lacks("tofu"))("each way of misplacing a token is named, and the advice works for tofu", async () => {
  const { world, server, module } = await startRegistry();
  await world.ok("private", "add", "acme");
  await module(MODULE, "1.0.0", { "main.tf": "" });
  const tokenFor = async (namespace: string) =>
    (await world.ok("token", "create", namespace, "--scope", "read", "--namespace", namespace)).stdout.trim();
  const [token, other] = await Promise.all([tokenFor("acme"), tokenFor("other")]);
  const host = "tf-registry.example.test";
  const variable = "TF_TOKEN_tf__registry_example_test";
  const block = hostBlock(host, server.url);
  const credentials = (name: string, text = token) => `credentials "${name}" {\n  token = "${text}"\n}\n`;
  const login = { ".terraform.d/credentials.tfrc.json": JSON.stringify({ credentials: { [host]: { token } } }) };
  const cases: [Environment, Record<string, string>, RegExp][] = [
    [{}, {}, /^failed listing.*Set TF_TOKEN_tf__registry_example_test, or add a [^`]*$/],
    [{ [variable]: token }, {}, /^healthy/],
    [{ [variable.toUpperCase()]: token }, {}, /^healthy/],
    [{}, { ".terraformrc": block + credentials(host) }, /^healthy/],
    [
      {},
      {
        ".terraformrc": `host "${host}" { services { "modules.v1" = "${server.url}/v1/modules/", } } credentials { "${host}" { "token" = "${token}" } }`,
      },
      /^healthy/,
    ],
    [{}, login, /^healthy/],
    [
      { TF_TOKEN_tf_registry_example_test: token },
      {},
      /TF_TOKEN_tf_registry_example_test is set, but.*Set TF_TOKEN_tf__/,
    ],
    [{ TOFU_REGISTRY_TOKEN: token }, {}, /tofu does not read it/],
    [{}, { ".terraformrc": block + credentials(`https://${host}`) }, /must be exactly/],
    [{ TF_CLI_CONFIG_FILE: join(folderWith({ rc: block }), "rc") }, login, /has a token, but clients read only/],
    [{ [variable]: other }, {}, /^failed listing.*token:other, which may read other\..*may not read it/],
    [{ [variable]: "glcbt-a-job-token" }, {}, /^failed credentials.*is ignored.*not CI_JOB_TOKEN/],
    [{ [variable]: token.slice(0, -4) }, login, /^failed credentials.*is refused.*precedence over/],
    [{ [variable]: `Bearer ${token}` }, {}, /^failed credentials.*add themselves/],
    [{ [variable]: `${token}\n` }, {}, /^failed credentials.*line break/],
    [{ [variable]: "" }, login, /^failed .*is empty/],
  ];
  // Should a host block be missed, the request ends at this proxy.
  const HTTPS_PROXY = (await listenOn((_, response) => response.end())).url;
  for (const [variables, files, expected] of cases) {
    const env = {
      HOME: folderWith({ ".terraformrc": block, ...files }),
      TF_CLI_CONFIG_FILE: undefined,
      HTTPS_PROXY,
      ...variables,
    };
    const project = createProject("tofu", useModule(`${host}/${MODULE}`), {
      env: { ...env, TF_REGISTRY_DISCOVERY_RETRY: "0" },
    });
    const [verdict, init] = await Promise.all([examine(host, MODULE, env), project.init()]);
    expect.soft(verdict).toMatch(expected);
    expect.soft(verdict).not.toContain(token.slice(0, -4));
    expect.soft(init.code === 0, `${verdict}\n${init.output}`).toBe(verdict === "healthy");
  }

  const HOME = folderWith({ ".tofurc": block });
  expect(await examine(host, "acme/typo/aws", { HOME, [variable]: token })).toMatch(
    /That covers it, so check the address/,
  );
  expect(await examine(host, undefined, { HOME, [variable]: "ghp_other" })).toMatch(/^warning credentials.*is ignored/);
  const healthy = await cli(["doctor", `${host}/${MODULE}`], { env: { HOME, [variable]: token } });
  expect(healthy.code, healthy.output).toBe(0);
  expect(healthy.lines.flatMap(({ step }) => step ?? [])).toEqual([
    "discovery",
    "credentials",
    "listing",
    "location",
    "download",
  ]);
  expect(await cli(["doctor", `https://${host}/`], { env: { HOME, [variable]: token.slice(0, -4) } })).toMatchObject({
    code: 1,
    text: expect.stringContaining("is refused"),
  });
});
