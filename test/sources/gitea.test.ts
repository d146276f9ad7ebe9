import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createSources, SOURCE_SETTINGS } from "../../crawler/sources/index.ts";
import { SourceSession } from "../../crawler/sources/session.ts";
import { parseSettings } from "../../registry/domain/settings.ts";
import { CLIENTS, createProject, HOST, requireProvider, THIS_PLATFORM } from "../../testkit/clients.ts";
import { startGitHost } from "../../testkit/git/http-backend.ts";
import { type Gitea, startGitea } from "../../testkit/gitea.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { listenOn } from "../../testkit/servers.ts";
import { lacks } from "../../testkit/tools.ts";
import { createToken, TOKEN_VARIABLE } from "../access/support.ts";
import { registryForTest } from "../http/runtimes.ts";
import { createWarmWorld } from "../support/warm.ts";
import { eventually } from "../support/world.ts";
import { createOnGitea } from "./drivers/gitea.ts";
import { createOnGitHost } from "./drivers/plain-git.ts";
import { crawlerFor, moduleFiles, WEBHOOK_SECRET } from "./harness.ts";

const repository = "terraform-provider-widget";
const author = createSigner();
const assetsOf = (version: string, binary?: Uint8Array) =>
  providerAssets({ repository, version, platforms: [THIS_PLATFORM], signer: author, binary });

describe.skipIf(lacks("gitea"))("a real Gitea", () => {
  let gitea: Gitea;
  beforeAll(async () => {
    // Small pages, so that every list has several. The contract has a Gitea with its usual downloads.
    gitea = await startGitea({
      settings: "[api]\nMAX_RESPONSE_ITEMS = 2\n[repository]\nDISABLE_DOWNLOAD_SOURCE_ARCHIVES = true",
    });
  });
  afterAll(() => gitea?.stop());

  const envWith = (token?: string) => ({
    TOFU_REGISTRY_FORGE: `forgejo=${gitea.url}`,
    TOFU_REGISTRY_GITEA_TOKEN: token,
    TOFU_REGISTRY_WEBHOOK_SECRET: WEBHOOK_SECRET,
  });
  const sourceWith = (token?: string) => createSources(parseSettings(SOURCE_SETTINGS, envWith(token)), console)[1];
  const clientWith = (token?: string) => new SourceSession(sourceWith(token)).client;

  test.skipIf(lacks(...CLIENTS))(
    "clients install a signed provider, a private module and a monorepo's modules, and no forged release",
    async () => {
      const [provider, secret, monorepo] = [
        await createOnGitea(gitea, `acme/${repository}`),
        await createOnGitea(gitea, "acme/terraform-null-secret"),
        await createOnGitea(gitea, "acme/modules"),
      ];
      await provider.repo.release("v1.0.0", assetsOf("1.0.0"));
      const zip = `${repository}_1.1.0_${THIS_PLATFORM}.zip`;
      await provider.repo.release("v1.1.0", { ...assetsOf("1.1.0"), [zip]: assetsOf("1.1.0", Buffer.from("x"))[zip] });
      await secret.publish("v1.0.0", moduleFiles("secret"));
      await secret.repo.setPrivate(true);
      await monorepo.publish("net-v1.0.0", {
        "modules/net/main.tf": 'module "tags" {\n  source = "../tags"\n}\n',
        "modules/tags/main.tf": "# tags\n",
      });
      await monorepo.publish("db/2.0.0", { "modules/db/main.tf": '# db\nmodule "tags" {\n  source = "../tags"\n}\n' });

      const world = await createWarmWorld({ env: envWith(gitea.token) });
      await world.addKey(author.publicKey(), "acme");
      await world.ok("add", `${provider.repo.url}/releases/tag/v1.0.0`);
      await world.ok("add", `${secret.repo.url}.git`);
      const addModule = (name: string, prefix: string, keeps: string) =>
        world.run(
          [
            "add",
            monorepo.repo.url,
            `--address=acme/${name}/null`,
            `--directory=modules/${name}`,
            "--tag-prefix",
            prefix,
          ],
          { env: { TOFU_REGISTRY_KEEP_ARCHIVES: keeps } },
        );
      await addModule("net", "net-", "true");
      await addModule("db", "db/", "false");
      expect(["net", "db"].map((name) => "kept" in world.file(`acme/${name}/null`).versions[0])).toEqual([true, false]);
      expect(world.file("acme/widget").versions_errors).toMatchObject([
        { version: "1.1.0", message: expect.stringContaining(zip) },
      ]);

      const token = await createToken(world, "read", "--namespace", "acme");
      const server = await world.serve(["--no-keep-archives"]);
      const calls = ["secret", "net", "db"].map(
        (name) => `module "${name}" {\n  source = "${HOST}/acme/${name}/null"\n}\n`,
      );
      for (const client of CLIENTS) {
        const options = { registryUrl: server.url, env: { [TOKEN_VARIABLE]: token } };
        const project = createProject(client, requireProvider(`${HOST}/acme/widget`) + calls.join(""), options);
        const init = await project.init();
        expect(init.code, init.output).toBe(0);
        expect(init.output).toMatch(new RegExp(`widget v1\\.0\\.0 .*${author.keyId}`));
        const read = (...path: string[]) => readFileSync(join(project.folder, ...path), "utf8");
        const { Modules } = JSON.parse(read(".terraform/modules/modules.json"));
        const texts = ["secret", "net.tags", "db.tags"].map((key) =>
          read(Modules.find(({ Key }) => Key === key).Dir, "main.tf"),
        );
        expect(texts).toEqual(["# secret\n", "# tags\n", "# tags\n"]);
        expect(read(".terraform/modules/db/.git/config")).toContain(monorepo.repo.url);
      }
      expect(server.output()).not.toContain(gitea.token);
    },
  );

  test("drafts are left out, and of two files with one name the one that clients get is listed", async () => {
    const { repo } = await createOnGitea(gitea, "drafts/x");
    const release = await repo.release("v1.0.0", { "a.zip": "older" });
    await release.upload("a.zip", "the newer");
    for (const tag of ["v1.1.0", "v1.2.0"]) await repo.release(tag);
    await repo.release("v2.0.0", { "a.zip": "draft" }, { draft: true });
    const { releases } = clientWith(await gitea.createToken(["write:repository"]));
    const name = { owner: "drafts", name: "x" };

    const { items, complete } = await releases.list(name);
    expect([items.map(({ tag }) => tag).sort(), complete]).toEqual([["v1.0.0", "v1.1.0", "v1.2.0"], true]);
    expect([(await releases.list(name, 1)).complete, await releases.get(name, "v2.0.0")]).toEqual([false, undefined]);
    const served = async () => {
      const { assets } = await releases.get(name, "v1.0.0");
      return Promise.all(
        assets.map(({ url, size }) => releases.download(url, size, (body) => new Response(body).text())),
      );
    };
    expect(await served()).toEqual(["older"]);
    await release.deleteAsset("a.zip");
    expect(await served()).toEqual(["the newer"]);
  });

  test("an owner's repositories are listed, and each is found by its id, also without a token", async () => {
    const made = [];
    for (const name of ["a", "b", "c", "d", "e"]) made.push(await gitea.createRepository(`many/${name}`));
    await made[2].setPrivate(true);
    const [anonymous, member] = [clientWith(), clientWith(gitea.token)];
    const namesBy = async (client: typeof member) =>
      (await Promise.all([...made, { id: 999 }].map(({ id }) => client.repository(id)))).map((one) => one.name ?? one);
    expect(await namesBy(anonymous)).toEqual(["a", "b", "missing", "d", "e", "missing"]);
    expect(await namesBy(member)).toEqual(["a", "b", "c", "d", "e", "missing"]);

    const listed = await member.accounts.repositoriesOf(await member.accounts.account("MANY"));
    expect(listed.map(({ name }) => name).sort()).toEqual(["a", "b", "c", "d", "e"]);
    expect([await member.accounts.account(gitea.admin), await member.accounts.account("nobody")]).toEqual([
      { id: 1, login: gitea.admin, isOrganisation: false },
      undefined,
    ]);
    await expect(clientWith("0".repeat(40)).repository(1)).rejects.toThrow(/refuses the token.*GITEA_TOKEN/);
  });

  test("a repository of an owner that only members see is private", async () => {
    await gitea.createOrganisation("inner", "limited");
    const { id } = await gitea.createRepository("inner/x");
    expect(await clientWith(gitea.token).repository(id)).toMatchObject({ isPrivate: true });
  });

  test("its webhooks name a pushed tag, as JSON and as a form", async () => {
    const { repo, history } = await createOnGitea(gitea, "hooks/my.module");
    const { readWebhook } = sourceWith();
    const events: string[] = [];
    const { url } = await listenOn(async (request, response) => {
      const body = await buffer(request);
      const event = await readWebhook({ header: (name) => request.headers[name] as string, body: async () => body });
      if (event) events.push(`${request.url} ${event.repository.name} ${event.repository.id} ${event.tag}`);
      response.end();
    });
    await repo.addWebhook(`${url}/json`, WEBHOOK_SECRET, { events: ["push"] });
    await repo.addWebhook(`${url}/form`, WEBHOOK_SECRET, { events: ["create"], contentType: "form" });
    history.tag("db/1.0.0", history.commit(moduleFiles("first")));
    await repo.push(history.gitDirectory());
    const expected = ["/form", "/json"].map((path) => `${path} my.module ${repo.id} db/1.0.0`);
    await eventually(() => expect(events.sort()).toEqual(expected));
  });

  test("serves as a plain git host, through a rename and with a private repository", async () => {
    const { repo, publish } = await createOnGitea(gitea, "plain/terraform-aws-net");
    await publish("v1.0.0", moduleFiles("first"));
    await repo.setPrivate(true);
    const h = await crawlerFor("git", gitea, { isPrivate: true });
    await h.add(`${repo.url}/src/tag/v1.0.0`);
    await h.sweep();
    await repo.transfer("plainer");
    await h.sweep();
    expect(h.file("plain/net/aws")).toMatchObject({ repository: repo.url, versions: [{ kept: expect.any(String) }] });
  });

  test("the Worker crawls it, and a plain git host", async () => {
    const provider = await createOnGitea(gitea, `edge/${repository}`);
    const module = await createOnGitea(gitea, "edge/terraform-aws-net");
    await provider.repo.release("v1.0.0", assetsOf("1.0.0"));
    await module.publish("v1.0.0", moduleFiles("first"));
    const plain = await startGitHost();
    onTestFinished(plain.close);
    await createOnGitHost(plain, "edge/terraform-aws-plain").publish("v1.0.0", moduleFiles("first"));
    const registry = await registryForTest("workerd", {
      ...envWith(gitea.token),
      TOFU_REGISTRY_FORGE: `gitea=${gitea.url} git=${plain.url}`,
    });
    await registry.write({ "keys/e/edge/provider.asc": author.publicKey() });
    for (const url of [provider.repo.url, module.repo.url, `${plain.url}/edge/terraform-aws-plain`]) {
      const { code, output } = await registry.command(["add", url]);
      expect(code, output).toBe(0);
    }
    for (const address of ["edge/widget", "edge/net/aws", "edge/plain/aws"])
      await eventually(async () => expect(await registry.versions(address)).toEqual(["1.0.0"]));
  });
});
