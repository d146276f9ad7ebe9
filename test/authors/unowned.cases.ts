import { describe, expect, test } from "vitest";
import { accessPortsOf, inPrivateWorkspace } from "../../node/private-workspace.ts";
import type { Name } from "../../registry/domain/address.ts";
import { encodeText } from "../../registry/domain/bytes.ts";
import { approveSubmission } from "../../registry/submissions/review-submission.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { ACME_KEYS, type Client, createAuthorsRegistry, type Registry, WIDGET, WIDGET_KEYS } from "./harness.ts";

const [key, earlierKey] = [createSigner().publicKey(), createSigner().publicKey()];
const [NETWORK, NAMESPACE_FILE] = ["acme/terraform-aws-network", "namespaces/a/acme.json"];
const TARGET = { os: "linux", arch: "amd64", filename: "a.zip", download_url: "http://127.0.0.1/a.zip" };

/** As an imported tree has it, with no id and no signer. */
function importedFile(extra: object = {}) {
  const urls = { shasums_url: "http://127.0.0.1/sums", shasums_signature_url: "http://127.0.0.1/sums.sig" };
  const targets = [{ ...TARGET, shasum: "0".repeat(64) }];
  return { versions: [{ version: "1.0.0", protocols: ["5.0"], ...urls, targets, ...extra }] };
}

async function scene(mode = "open") {
  const registry = await createAuthorsRegistry({
    TOFU_REGISTRY_SUBMISSIONS: mode,
    TOFU_REGISTRY_SUBMISSION_OWNERS: "others",
  });
  const [repo] = [WIDGET, NETWORK].map((name) => registry.github.createRepo(name));
  return { ...registry, repo, holder: await registry.owner() };
}

async function attempts(client: Client) {
  const answers = [
    await client.post(`${ACME_KEYS}?confirm=true`, key),
    await client.post(`${WIDGET_KEYS}?confirm=true`, key),
    await client.post("/submissions", { repository: NETWORK }),
    await client.post("/providers/acme/none/crawl"),
    await client.get("/namespaces/acme/keys"),
  ];
  return answers.map(({ status, body }) => ({ status, body }));
}
const statuses = async (client: Client) => (await attempts(client)).slice(0, 3).map(({ status }) => status);

const makePrivate = ({ workspace }: Registry) => accessPortsOf(workspace).store.setPrivate("acme" as Name, true);
const addPrivatePackage = ({ workspace, pathOf }: Registry, address: string) =>
  inPrivateWorkspace(workspace, ({ ports }) =>
    ports.tree.write(pathOf(address), encodeText('{"published": true, "versions": []}'), undefined),
  );

describe("an imported namespace", () => {
  test("goes to the account that its repositories belong to", async () => {
    const registry = await scene();
    await registry.put(registry.pathOf("acme/widget"), importedFile());
    await registry.put(`keys/a/acme/provider-${Math.ceil(Date.now() / 1000)}.asc`, earlierKey);
    expect(await statuses(registry.holder)).toEqual([200, 200, 200]);
    expect(JSON.parse(registry.snapshot()[NAMESPACE_FILE])).toEqual({ owner_id: registry.repo.owner.id });
  });

  test.each<[string, Record<string, string | object>]>([
    ["has none of its repositories", { "providers/a/acme/gone.json": importedFile() }],
    [
      "has a repository that is younger than its versions",
      { "providers/a/acme/widget.json": importedFile({ discovered: "2020-01-01T00:00:00Z" }) },
    ],
    [
      "has a repository that is younger than its key, even after a crawl",
      { "providers/a/acme/widget.json": importedFile(), "keys/a/acme/provider-1600000000.asc": earlierKey },
    ],
  ])("does not go to a name that %s", async (title, files) => {
    const registry = await scene();
    const ids = title.includes("crawl") && { repository_id: registry.repo.id, owner_id: registry.repo.owner.id };
    for (const [path, content] of Object.entries(files))
      await registry.put(path, typeof content === "string" ? content : { ...content, ...ids });
    const before = await registry.written();
    expect(await statuses(registry.holder)).toEqual([403, 403, 403]);
    expect(await registry.written()).toEqual(before);

    await registry.put(NAMESPACE_FILE, { owner_id: registry.repo.owner.id });
    expect(await statuses(registry.holder)).toEqual([200, 200, 200]);
  });
});

test.each<[string, (id: number) => object]>([
  ["id", (id) => ({ repository_host: "git.example.test", repository_id: id })],
  ["name", () => ({ repository_host: "git.example.test" })],
  ["name in its URL", () => ({ repository: `https://git.example.test/${WIDGET}` })],
])("a package on another host does not belong to the GitHub repository of the same %s", async (_, headerFor) => {
  const registry = await scene();
  const { holder, repo } = registry;
  await registry.put(registry.pathOf("acme/widget"), { ...importedFile(), ...headerFor(repo.id) });
  const before = await registry.written();
  expect(await statuses(holder)).toEqual([403, 403, 403]);
  expect((await holder.post("/submissions", { repository: WIDGET })).status).toBe(403);
  expect(await registry.written()).toEqual(before);

  await registry.put(NAMESPACE_FILE, { owner_id: repo.owner.id });
  const refused = await holder.post("/providers/acme/widget/crawl");
  expect([refused.status, JSON.stringify(refused.body)]).toEqual([403, expect.stringContaining("git.example.test")]);
  expect((await holder.post("/submissions", { repository: WIDGET })).status).toBe(409);
  expect(await statuses(holder)).toEqual([403, 403, 200]);
});

test("an address that an admin has pointed at another's repository is closed to the namespace's owner", async () => {
  const registry = await scene();
  const { holder, repo, github } = registry;
  await registry.put(NAMESPACE_FILE, { owner_id: repo.owner.id });
  const fork = github.createRepo("others/widget");
  const ids = { repository_id: fork.id, owner_id: fork.owner.id };
  await registry.put(registry.pathOf("acme/widget"), {
    repository: `${github.url}/others/widget`,
    ...ids,
    versions: [],
  });
  await registry.put(registry.pathOf("acme/network/aws"), { repository: `${github.url}/others/all`, versions: [] });
  const before = await registry.written();
  expect(await statuses(holder)).toEqual([403, 403, 409]);
  expect((await holder.post("/submissions", { repository: WIDGET })).status).toBe(409);
  expect((await (await registry.job(repo)).post("/providers/acme/widget/crawl")).status).toBe(403);
  expect(await registry.written()).toEqual(before);
});

test.each<[string, (registry: Registry) => Promise<unknown>]>([
  ["keys", (registry) => registry.put("keys/a/acme/provider.asc", earlierKey)],
  ["a private package", (registry) => addPrivatePackage(registry, "acme/secret")],
])("a namespace with only %s waits until the operator names its owner", async (_, prepare) => {
  const registry = await scene();
  await prepare(registry);
  const before = registry.snapshot();
  expect(await statuses(registry.holder)).toEqual([403, 403, 202]);
  const { id } = registry.repo.owner;
  await expect(approveSubmission(registry.service, 1, "test")).rejects.toThrow(
    `"owner_id": ${id} in ${NAMESPACE_FILE}`,
  );
  expect(registry.snapshot()).toEqual(before);

  await registry.put(NAMESPACE_FILE, { owner_id: id });
  await approveSubmission(registry.service, 1, "test");
  expect(await statuses(registry.holder)).toEqual([200, 200, 200]);
});

test("a public repository never takes a private package's address", async () => {
  const registry = await scene();
  await registry.put(NAMESPACE_FILE, { owner_id: registry.repo.owner.id });
  await addPrivatePackage(registry, "acme/network/aws");
  expect((await registry.holder.post("/submissions", { repository: NETWORK })).status).toBe(202);
  await expect(approveSubmission(registry.service, 1, "test")).rejects.toThrow("A private package has that address");
  expect(Object.keys(registry.snapshot())).toEqual([NAMESPACE_FILE]);
});

describe("a private namespace", () => {
  test.each(["approval", "owners"])("answers as an unused one does, under %s", async (mode) => {
    const registry = await scene(mode);
    const callers = [registry.holder, await registry.signIn("passerby"), await registry.job(registry.repo)];
    const answers = () => Promise.all(callers.map(attempts));
    const unused = await answers();
    await makePrivate(registry);
    await addPrivatePackage(registry, "acme/widget");
    expect(await answers()).toEqual(unused);
  });

  test("cannot be claimed where submissions are open, whatever the public tree says", async () => {
    const registry = await scene();
    await makePrivate(registry);
    expect(await statuses(registry.holder)).toEqual([403, 403, 202]);
    expect(registry.snapshot()).toEqual({});

    await registry.put(NAMESPACE_FILE, { owner_id: registry.repo.owner.id });
    await registry.put(registry.pathOf("acme/widget"), { repository_id: registry.repo.id, versions: [] });
    const before = registry.snapshot();
    expect(await statuses(registry.holder)).toEqual([403, 403, 202]);
    expect(JSON.stringify(await attempts(registry.holder))).not.toContain("private");
    expect((await registry.holder.post("/providers/acme/widget/crawl")).status).toBe(404);
    expect(await registry.run(["submissions", "approve", "1"])).toMatchObject({
      code: 1,
      output: expect.stringContaining("acme is private"),
    });
    expect(registry.snapshot()).toEqual(before);
  });
});
