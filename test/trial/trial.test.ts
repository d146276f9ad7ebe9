import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../testkit/files.ts";
import { runGit } from "../../testkit/git/run-git.ts";
import { startGitHub } from "../../testkit/github/index.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { lacks, ROOT } from "../../testkit/tools.ts";
import { gitHubHost } from "../../trial/hosts.ts";
import { Session } from "../../trial/session.ts";
import { tryRepository } from "../../trial/try-repository.ts";

const MODULE = {
  "README.md": "# Network\n\nMakes subnets.",
  "main.tf": 'variable "size" {\n  default = { a = 1 }\n}\noutput "id" {\n  value = 1\n}\n',
  "modules/subnet/main.tf": 'variable "range" {\n  description = "In `CIDR` form"\n}\n',
};

async function createRepository(folder: string, files: Record<string, string>, links: Record<string, string> = {}) {
  folderWith(files, folder);
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(folder, path));
  const git = (...args: string[]) => runGit(["-C", folder, "-c", "user.name=A", "-c", "user.email=a@b.test", ...args]);
  await git("init");
  await git("add", ".");
  await git("commit", "-m", "First");
  await git("tag", "v1.9.0");
  await git("tag", "-a", "v1.10.0", "-m", "Annotated");
  return git;
}

const trial = (...args: string[]) =>
  run(process.execPath, ["--import", "tsx", "trial/main.ts", ...args], { cwd: ROOT });

test.skipIf(lacks("tofu"))("sound repositories pass, whatever they call and however they are laid out", async () => {
  const folder = temporaryFolder();
  const calling = { "far.tf": 'module "far" {\n  source = "git::http://127.0.0.1:1/far.git"\n}\n' };
  const leftOut = { ".terraformignore": "notes/\n", "notes/a.txt": "a", "old.tfstate": "{}" };
  const files = { ...MODULE, ...calling, ...leftOut };
  const network = await createRepository(join(folder, "acme/terraform-aws-network"), files, {
    "GUIDE.md": "README.md",
  });
  folderWith({ "broken.tf": "}" }, join(folder, "acme/terraform-aws-network"));
  await network("add", ".");
  await network("commit", "-m", "Broken");
  await network("tag", "v1.0.0");
  const git = await createRepository(join(folder, "dns"), { "website/docs/r/zone.html.md": "# Zone\n\nHolds names." });
  await git("remote", "add", "origin", "git@example.test:hashicorp/terraform-provider-dns.git");
  await createRepository(join(folder, "other/not-chosen"), MODULE);

  const { code, output } = await trial(folder, "network", "dns");
  expect(output).toMatch(/\| acme\/terraform-aws-network \| v1\.10\.0 \| 3 \| 23 \| [\d.]+ \| [1-9]\d+ \| passed/);
  expect(output).toMatch(/\| hashicorp\/terraform-provider-dns \| v1\.10\.0 \| 2 \| 6 \|.* passed/);
  expect(code, output).toBe(0);
});

test.skipIf(lacks("tofu") || lacks("gitea"))(
  "a monorepo's module passes on Gitea, whose pages the site links to",
  async () => {
    const folder = temporaryFolder();
    const git = await createRepository(join(folder, "acme/all"), {
      "modules/net/README.md": "See [tags](../tags/), [their code](../tags/main.tf) and [nothing](gone.md).",
      "modules/net/main.tf": 'module "tags" {\n  source = "../tags"\n}\n',
      "modules/tags/main.tf": "",
    });
    await git("tag", "net/v2.0.0");
    const { code, output } = await trial(folder, "--host", "gitea", "--module", "acme/all:modules/net:net/");
    expect(output).toMatch(/\| acme\/all\/\/modules\/net \| net\/v2\.0\.0 \| 1 \|.* passed/);
    expect(code, output).toBe(0);
  },
);

test.skipIf(lacks("tofu"))("what a page leaves out fails the trial", async () => {
  const folder = temporaryFolder();
  const tooLarge = `variable "late" {}\n# ${"x".repeat(2 << 20)}\n`;
  await createRepository(join(folder, "acme/terraform-aws-network"), { ...MODULE, "large.tf": tooLarge });
  // Both files have the same address on the site.
  await createRepository(join(folder, "acme/terraform-provider-dns"), {
    "docs/r/a.md": "A",
    "docs/resources/a.md": "B",
  });

  const { code, output } = await trial(folder);
  expect(output).toContain("large.tf was left out");
  expect(output).toContain("The input late is not shown.");
  expect(output).toContain("docs/r/a.md is not shown.");
  expect(output).toContain("0 of 2 repositories passed.");
  expect(code).toBe(1);
});

test("a crawl that hangs becomes a failed row", async () => {
  const folder = temporaryFolder();
  await createRepository(folder, MODULE);
  const github = await startGitHub({ validate: false });
  const session = new Session(temporaryFolder(), new AbortController().signal, 2000);
  onTestFinished(() => github.close());
  onTestFinished(() => session.close());
  github.fault(() => true, "hang");
  const repository = { fullName: "acme/terraform-aws-network", gitDirectory: join(folder, ".git") };
  expect((await tryRepository(gitHubHost(github), repository, session)).problems).toEqual(["trial: No end after 2 s."]);
});
