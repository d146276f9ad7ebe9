import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fetchDocs } from "../../crawler/docs/fetch-docs.ts";
import { webhookRoute } from "../../crawler/webhooks.ts";
import { readManifest } from "../../registry/docs/stored-docs.ts";
import { parseAddress } from "../../registry/domain/address.ts";
import { bytesOf } from "../../registry/domain/bytes.ts";
import type { RegistryError } from "../../registry/domain/errors.ts";
import { keptHash } from "../../registry/domain/kept-files.ts";
import { tarGzEntries } from "../../registry/domain/tar.ts";
import { errorResponse } from "../../registry/http/errors.ts";
import { filesIn } from "../../testkit/files.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { providerAssets } from "../../testkit/releases.ts";
import { listenOn } from "../../testkit/servers.ts";
import { PLATFORMS } from "../crawler/harness.ts";
import { registryInProcess } from "../support/registry.ts";
import { eventually } from "../support/world.ts";
import type { Host } from "./driver.ts";
import { GITEA } from "./drivers/gitea.ts";
import { GITHUB } from "./drivers/github.ts";
import { GITLAB } from "./drivers/gitlab.ts";
import { PLAIN_GIT } from "./drivers/plain-git.ts";
import { crawlerFor, moduleFiles, WEBHOOK_SECRET, watchRequests } from "./harness.ts";

const DRIVERS = [GITHUB, GITLAB, GITEA, PLAIN_GIT];

const MODULE = "terraform-aws-network";
const PROVIDER = "terraform-provider-widget";
const [author, forger] = [createSigner(), createSigner()];

type Crawler = Awaited<ReturnType<typeof crawlerFor>>;

/** The files of a version's kept copy, by their paths in the module. */
async function keptFiles({ ports }: Crawler, { kept, kept_root }: { kept: string; kept_root: string }) {
  const files: Record<string, string> = {};
  for await (const { header, body } of tarGzEntries(await ports.blobs.open(keptHash(kept)), 1e6, "The copy")) {
    if (header.type === "file") files[header.name.slice(kept_root.length + 1)] = `${Buffer.from(await bytesOf(body))}`;
  }
  return files;
}

for (const { kind, start, isSkipped, lacks = [] } of DRIVERS) {
  describe.skipIf(isSkipped)(kind, () => {
    let host: Host;
    let owners = 0;
    beforeAll(async () => {
      host = await start();
    });
    afterAll(() => host?.stop());

    /** A watched module with the tag v1.0.0, of an owner that no other test has. */
    async function watchedModule(options: Parameters<typeof crawlerFor>[2] = {}, files = moduleFiles("first")) {
      const owner = `team${++owners}`;
      const [path, address] = [`${owner}/${MODULE}`, `${owner}/network/aws`];
      const [h, repo] = await Promise.all([crawlerFor(kind, host, options), host.create(path)]);
      const first = await repo.publish("v1.0.0", files);
      if (options.isPrivate) await repo.setPrivate(true);
      await h.add(path);
      return { h, repo, first, owner, path, address };
    }

    /** A watched provider whose owner has a key. */
    async function watchedProvider(h: Crawler, owner = `team${++owners}`) {
      const repo = await host.create(`${owner}/${PROVIDER}`);
      h.write(`keys/t/${owner}/provider.asc`, author.publicKey());
      async function release(version: string, signer = author) {
        await repo.publish(`v${version}`, { "README.md": version });
        return repo.release(
          `v${version}`,
          providerAssets({ repository: PROVIDER, version, platforms: PLATFORMS, signer }),
        );
      }
      const deleteFirst = await release("1.0.0");
      await h.add(`${owner}/${PROVIDER}`);
      return { repo, release, deleteFirst, address: `${owner}/widget` };
    }

    const sentToHost = (sent: { url: string }[]) => sent.filter(({ url }) => url.startsWith(`${host.url}/`));

    test("the gate refuses a broken module, and the rest keep their commits through moved and deleted tags", async () => {
      const { h, repo, first, address, path } = await watchedModule();
      const moved = await repo.publish("v1.1.0", moduleFiles("second"));
      await repo.publish("v1.2.0", moduleFiles("third"));
      await repo.publish("v2.0.0", { "main.tf": 'module "gone" {\n  source = "./gone"\n}\n' });
      expect(await h.sweep()).toMatchObject({ added: 3, refused: 1 });
      expect(h.file(address)).toMatchObject({ repository: `${host.url}/${path}`, repository_kind: kind });
      expect((await h.versionStatus("2.0.0", address)).reason).toContain("cannot load");

      const sent = watchRequests();
      await h.sweep();
      expect(sentToHost(sent)).toHaveLength(1);

      await repo.rewind("v2.0.0", moved);
      await repo.rewind("v1.2.0", moved);
      await repo.publish("v1.1.0", moduleFiles("other"));
      expect(await h.sweep()).toMatchObject({ added: 0, withdrawn: 1 });
      expect(await h.listed(address)).toEqual(["1.1.0", "1.0.0"]);
      expect(["1.1.0", "1.0.0"].map((version) => h.entry(version, address).commit)).toEqual([moved, first]);
      const { drift } = await h.audit(address);
      expect(drift.map(({ version, withdrawn }) => [version, withdrawn]).sort()).toEqual([
        ["v1.1.0", false],
        ["v1.2.0", true],
      ]);
    });

    test("a kept copy has a clone's files, is made again with the same bytes, and outlasts the repository", async () => {
      const files = { ...moduleFiles("first"), "hidden.tf": "# hidden\n", ".gitattributes": "hidden.tf export-ignore" };
      const { h, repo, address } = await watchedModule({ keepArchives: true }, files);
      await h.sweep();
      const entry = h.entry("1.0.0", address);
      expect(await keptFiles(h, entry)).toEqual(files);

      await h.ports.blobs.remove(keptHash(entry.kept));
      expect((await h.audit(address)).error).toBeUndefined();
      expect([h.entry("1.0.0", address), await keptFiles(h, entry)]).toEqual([entry, files]);

      await repo.delete();
      await h.trySweep();
      const { problem } = await h.status(address);
      expect([await h.listed(address), problem]).toEqual([["1.0.0"], expect.stringContaining("no public repository")]);
    });

    test.each([false, true])("a reader's docs cost no request to the API; private: %s", async (isPrivate) => {
      const { h, address } = await watchedModule({ isPrivate }, { "main.tf": 'variable "cidr" {}\n' });
      await h.sweep();
      const { partition } = await registryInProcess();
      const reading = { ...partition, ports: h.ports };
      const [sent, request] = [watchRequests(), { address, version: "1.0.0", visitor: "someone" }];
      const record = await fetchDocs(reading, h.crawler.sources, request, new AbortController().signal);
      expect((await readManifest(h.ports.blobs, record?.manifest ?? ""))?.folders[0]?.inputs).toMatchObject([
        { name: "cidr" },
      ]);
      expect(
        sent.filter(({ url }) => /\/(api|graphql)\b/.test(url) || url.startsWith(h.github.env.GITHUB_API_URL)),
      ).toEqual([]);
      if (!isPrivate && kind !== "git") expect(sent.filter(({ headers }) => headers.authorization)).toEqual([]);
    });

    test("docs are read without a kept copy", async () => {
      const files = { "main.tf": 'variable "cidr" {}\n', "README.md": "# A network from afar\n" };
      const { h, address } = await watchedModule({}, files);
      await h.ok("crawl", "--docs");
      const stored = filesIn(h.blobFolder).map((path) => readFileSync(join(h.blobFolder, path), "latin1"));
      expect([stored.join(), h.entry("1.0.0", address).kept]).toEqual([
        expect.stringMatching(/README\.md.*"cidr"/),
        undefined,
      ]);
    });

    test.skipIf(lacks.includes("releases"))(
      "a provider is listed if signed, and withdrawn with its release",
      async () => {
        const h = await crawlerFor(kind, host);
        const { release, deleteFirst, address } = await watchedProvider(h);
        await release("1.1.0");
        await release("1.2.0", forger);
        expect(await h.sweep()).toMatchObject({ added: 2, refused: 1 });
        expect(h.file(address).versions_errors).toMatchObject([{ version: "1.2.0", code: "unknown-signer" }]);
        const { download_url } = h.entry("1.1.0", address).targets[0];
        expect([(await fetch(download_url)).status, (await h.audit(address)).drift]).toEqual([200, []]);

        await deleteFirst();
        await h.sweep();
        expect(await h.listed(address)).toEqual(["1.1.0"]);
      },
    );

    test.skipIf(lacks.includes("releases"))("a release that is deleted before the first sweep is noticed", async () => {
      const h = await crawlerFor(kind, host);
      const { release, address } = await watchedProvider(h);
      const deleteSecond = await release("1.1.0");
      await h.audit(address);
      await deleteSecond();
      await h.sweep();
      expect(await h.listed(address)).toEqual(["1.0.0"]);
    });

    test.skipIf(lacks.includes("renames in git"))(
      "the next sweep follows a rename, under the old address",
      async () => {
        const { h, repo, owner, address } = await watchedModule();
        await h.sweep();
        await repo.rename("renamed");
        await h.sweep();
        expect(h.file(address).repository).toBe(`${host.url}/${owner}/renamed`);

        await (await host.create(`${owner}/${MODULE}`)).publish("v9.0.0", moduleFiles("squatter"));
        await repo.publish("v1.1.0", moduleFiles("second"));
        await h.sweep();
        expect(await h.listed(address)).toEqual(["1.1.0", "1.0.0"]);
      },
    );

    test("the next sweep withdraws a public module whose repository turns private, and lists it again after", async () => {
      const { h, repo, address } = await watchedModule();
      await h.sweep();
      await repo.setPrivate(true);
      await h.trySweep();
      expect(await h.listed(address)).toEqual([]);

      await repo.setPrivate(false);
      await h.sweep();
      expect(await h.listed(address)).toEqual(["1.0.0"]);
    });

    test("a repository that comes back unchanged is no longer reported as lost", async () => {
      const { h, repo, address } = await watchedModule({ keepArchives: true });
      await h.sweep();
      await repo.setPrivate(true);
      let isGone = true;
      watchRequests(({ url }) =>
        isGone && url.startsWith(`${host.url}/`) && !url.endsWith("/graphql")
          ? Response.json({}, { status: 404 })
          : undefined,
      );
      await h.trySweep();
      expect((await h.status(address)).problem).toContain("no public repository");

      isGone = false;
      await repo.setPrivate(false);
      await h.sweep();
      expect((await h.status(address)).problem).toBeUndefined();
    });

    test("nothing is taken from a re-created repository or a namesake elsewhere, until the operator accepts it", async () => {
      const { h, repo, path, address } = await watchedModule();
      await h.sweep();
      const namesake = h.github.createRepo(path);
      namesake.tag("v8.0.0", { commit: namesake.commit(moduleFiles("namesake")) });
      await expect(h.add(`${h.github.url}/${path}`)).rejects.toThrow(`on ${new URL(host.url).host}`);

      await repo.delete();
      await (await host.create(path)).publish("v9.0.0", moduleFiles("stranger"));
      await h.trySweep();
      const { problem } = await h.status(address);
      expect([await h.listed(address), problem]).toEqual([[], expect.stringContaining("--accept-replacement")]);
      await expect(h.add(path)).rejects.toThrow("--accept-replacement");

      await h.add(path, { acceptReplacement: true });
      await h.sweep();
      expect((await h.audit(address)).error).toBeUndefined();
      expect(await h.listed(address)).toEqual(["9.0.0"]);
    });

    test("a private repository is kept with the token, and is no public package", async () => {
      const { h, path, owner, address } = await watchedModule({ isPrivate: true, keepArchives: true });
      await h.sweep();
      expect(await keptFiles(h, h.entry("1.0.0", address))).toEqual(moduleFiles("first"));
      if (!lacks.includes("releases")) {
        const provider = await watchedProvider(h, owner);
        await provider.repo.setPrivate(true);
        await h.sweep();
        expect(h.entry("1.0.0", provider.address).kept_shasums).toBeDefined();
      }

      Object.assign(h.ports, { isPrivate: false });
      const elsewhere = { address: parseAddress(`${owner}/open/aws`) };
      await expect(h.add(path, elsewhere)).rejects.toThrow("no public repository");
    });

    test("a 429 is waited out, and an outage withdraws nothing", async () => {
      const { h, address } = await watchedModule();
      let reply: ResponseInit | undefined = { status: 429, headers: { "retry-after": "0" } };
      watchRequests(({ url }) => {
        const response = reply && url.startsWith(`${host.url}/`) ? new Response("Not now.", reply) : undefined;
        if (response?.status === 429) reply = undefined;
        return response;
      });
      expect([(await h.sweep()).added, reply]).toEqual([1, undefined]);

      const before = h.file(address);
      reply = { status: 200, headers: { "content-type": "text/html" } };
      expect((await h.audit(address)).error).toBeDefined();
      expect(h.file(address)).toEqual(before);
    });

    test("the token does not follow a redirect to another origin", async () => {
      const { h, path } = await watchedModule({ isPrivate: true });
      const received: unknown[] = [];
      const elsewhere = await listenOn((request, response) => {
        received.push(request.headers);
        response.writeHead(403).end();
      });
      // Each request that has the token is redirected in turn.
      const redirected = new Set<string>();
      const sent = watchRequests(({ url, headers }) => {
        if (!url.startsWith(`${host.url}/`) || !headers.authorization || redirected.has(url)) return undefined;
        redirected.add(url);
        return Response.redirect(`${elsewhere.url}/${path}`, 307);
      });
      for (let before = -1; redirected.size > before; await h.trySweep()) before = redirected.size;

      expect(received.length).toBeGreaterThan(0);
      const secrets = sentToHost(sent).flatMap(({ headers }) => headers.authorization ?? []);
      const seenElsewhere = JSON.stringify([received, h.github.requests, h.logged, h.snapshot()]);
      for (const secret of [host.token, ...secrets]) expect(seenElsewhere).not.toContain(secret);
    });

    test.skipIf(lacks.includes("webhooks"))("a webhook queues a visit only with the host's own proof", async () => {
      const { h, repo, address } = await watchedModule();
      const partitions = { public: { ports: h.ports }, private: async () => undefined };
      const { path, handle } = webhookRoute(partitions, h.crawler.sources);
      const app = new Hono().post(path, handle).onError((error) => errorResponse(error as RegistryError));
      const answers: unknown[] = [];
      const { url } = await listenOn(
        getRequestListener(async (request) => {
          const response = await app.fetch(request);
          answers.push([response.status, (await response.clone().json()).queued]);
          return response;
        }),
      );
      await repo.announceTag("v1.1.0", `${url}/webhooks/${kind}`, "another secret");
      await eventually(() => expect(answers).toEqual([[401, undefined]]));
      await repo.announceTag("v1.2.0", `${url}/webhooks/${kind}`, WEBHOOK_SECRET);
      await eventually(() => expect(answers).toContainEqual([202, [address]]));
    });
  });
}
