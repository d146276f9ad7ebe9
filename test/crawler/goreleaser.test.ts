import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLIENTS, THIS_PLATFORM } from "../../testkit/clients.ts";
import { addReleaseWrites } from "../../testkit/github/release-writes.ts";
import { createSigner } from "../../testkit/gpg.ts";
import { run, temporaryFolder } from "../../testkit/processes.ts";
import { findTool, lacks } from "../../testkit/tools.ts";
import { createHarness, WIDGET } from "./harness.ts";

const MANIFEST = `
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"`;

/** The settings that providers commonly use. Each target compiles Go's runtime, so there are only two. */
const configuration = (url: string) => `version: 2
project_name: terraform-provider-widget
github_urls: { api: "${url}/api/v3/", upload: "${url}/api/v3/", download: "${url}" }
builds:
  - env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    targets: [${THIS_PLATFORM}, windows_386]
    binary: "{{ .ProjectName }}_v{{ .Version }}"
archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  algorithm: sha256
  extra_files: ${MANIFEST}
signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "\${signature}", --detach-sign, "\${artifact}"]
release:
  github: { owner: acme, name: terraform-provider-widget }
  extra_files: ${MANIFEST}
changelog:
  disable: true
`;

test.skipIf(lacks("goreleaser", "go", "tofu", "terraform"))(
  "a release that goreleaser builds, signs and uploads is crawled and installed",
  { timeout: 300_000 },
  async () => {
    const h = await createHarness();
    const signer = createSigner({ algorithm: "rsa2048" });
    h.putKey(signer);
    const { repo } = h.provider();
    addReleaseWrites(h.github, repo);
    repo.commit({
      ".goreleaser.yml": configuration(h.github.url),
      ".gitignore": "dist\n",
      "go.mod": "module example.test/terraform-provider-widget\n\ngo 1.21\n",
      "main.go": "package main\n\nvar version string\n\nfunc main() { println(version) }\n",
      "README.md": "# Widget\n",
      LICENSE: "None.\n",
      "terraform-registry-manifest.json": '{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}\n',
    });
    repo.tag("v1.2.3", { annotated: true });

    const [checkout, home] = [temporaryFolder(), temporaryFolder()];
    const env = {
      HOME: home,
      GITHUB_TOKEN: "ghp_author",
      GPG_FINGERPRINT: signer.fingerprint,
      GOPROXY: "off",
      GOTOOLCHAIN: "local",
    };
    const step = async (command: string, ...args: string[]) => {
      const { code, output } = await run(command, args, { cwd: checkout, env });
      expect(code, output).toBe(0);
    };
    writeFileSync(join(home, "key.asc"), signer.privateKey());
    await step("git", "clone", `${h.github.url}/${repo.fullName}`, ".");
    await step("go", "telemetry", "off");
    try {
      await step("gpg", "--batch", "--import", join(home, "key.asc"));
      await step(findTool("goreleaser") as string, "release", "--clean");
    } finally {
      await step("gpgconf", "--kill", "gpg-agent");
    }

    await h.sweep();
    const entry = h.entry("1.2.3");
    expect(entry).toMatchObject({ protocols: ["6.0"], signer: signer.fingerprint });
    expect([entry.notes, entry.targets.map(({ os, arch }) => `${os}_${arch}`)]).toEqual([
      undefined,
      [THIS_PLATFORM, "windows_386"],
    ]);
    for (const client of CLIENTS) {
      const { output, project } = await h.installs(WIDGET, "1.2.3", client);
      expect(output).toContain(signer.keyId);
      expect(project.lockFile()).toContain(entry.targets[0].h1);
      expect(project.lockFile()).toContain(`zh:${entry.targets[1].shasum}`);
    }
  },
);
