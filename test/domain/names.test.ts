// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { addressOf, formatAddress } from "../../registry/domain/address.ts";
import { installableAddressOf, PUBLIC_GITHUB, parseRepositoryName } from "../../registry/domain/repository.ts";
import { parseDuration } from "../../registry/domain/time.ts";
import { addressAt, packagePath, treeFileAt } from "../../registry/domain/tree-paths.ts";

const SEEDED = { seed: 7, numRuns: 1000 };
const addressFrom = (text: string) => formatAddress(installableAddressOf(parseRepositoryName(text, PUBLIC_GITHUB)));

test.each([
  "Acme/Terraform-Provider-My-Cloud",
  " acme/opentofu-provider-my-cloud\r\n",
  "HTTPS://GitHub.com/ACME/terraform-provider-my-cloud/",
  "https://github.com/acme/terraform-provider-my-cloud/releases/tag/v1.0.0?tab=readme#top",
  "github.com/acme/terraform-provider-my-cloud",
  "git@github.com:acme/terraform-provider-my-cloud.git",
  "ssh://git@ssh.github.com:443/acme/terraform-provider-my-cloud.GIT",
  "git+https://user:secret@www.github.com:443/acme/terraform-provider-my-cloud",
])("%j is the provider acme/my-cloud", (text) => {
  expect(addressFrom(text)).toBe("acme/my-cloud");
});

test("a module's system is the first word after terraform-", () => {
  expect(addressFrom("Acme/terraform-AWS-eks-node_group")).toBe("acme/eks-node_group/aws");
});

test.each([
  ["acme/website", "is named terraform-provider-NAME"],
  ["acme/terraform-provider-my_cloud", "single inner dashes"],
  ["acme/terraform-provider-terraform-x", 'starts with "terraform-"'],
  ["acme/terraform-aws-a.b", "letters, digits"],
  ["../terraform-provider-x", "OWNER/REPO"],
  ["acme/..", "OWNER/REPO"],
])("%s is refused", (text, message) => {
  expect(() => addressFrom(text)).toThrow(message);
});

test.each([
  ["https://other.host/", PUBLIC_GITHUB, "other.host"],
  ["gitlab.com/", PUBLIC_GITHUB, "gitlab.com"],
  ["git@bitbucket.org:", PUBLIC_GITHUB, "bitbucket.org"],
  ["ssh://git@github.example.com:22/", PUBLIC_GITHUB, "github.example.com:22"],
  ["https://github.com.other.host/", PUBLIC_GITHUB, "github.com.other.host"],
  ["https://github.com:secret@other.host/", PUBLIC_GITHUB, "other.host"],
  ["https://github.com:8443/", PUBLIC_GITHUB, "github.com:8443"],
  ["https://github.com/", "https://github.example.com", "github.com"],
])("%s is not on %s", (origin, server, host) => {
  expect(() => parseRepositoryName(`${origin}acme/terraform-aws-x`, server)).toThrow(`That is on "${host}"`);
});

test.each([
  "https://Git.Example.com:8443/",
  "git.example.com:8443/",
  "git@git.example.com:",
  "ssh://git@git.example.com:22/",
])("%s is on an Enterprise Server with a port", (origin) => {
  expect(parseRepositoryName(`${origin}acme/x`, "https://git.example.com:8443")).toEqual({ owner: "acme", name: "x" });
});

test("whatever parses as an address has a path inside the tree that leads back to it", () => {
  const part = fc.string({ unit: fc.constantFrom(..."aZ0aZ0-_../\\% \u212a"), minLength: 1, maxLength: 3 });
  let parsed = 0;
  fc.assert(
    fc.property(fc.array(part, { minLength: 2, maxLength: 3 }), (parts) => {
      const address = addressOf(parts.join("/"));
      if (!address) return;
      parsed++;
      expect(packagePath(address)).toMatch(/^(providers|modules)(\/[a-z0-9_-][a-z0-9._-]*){3,4}$/);
      expect(addressAt(packagePath(address))).toEqual(address);
    }),
    SEEDED,
  );
  expect(parsed).toBeGreaterThan(50);
});

test.each([
  "providers/k/kong/kong/kuma.json",
  "providers/x/acme/a.json",
  "modules/a/acme/a.json",
  "keys/a/acme/a/b/c.asc",
  "keys/a/acme/readme.md",
])("%s is not read", (path) => expect(treeFileAt(path)).toBeUndefined());

test("durations add up, and need their units", () => {
  fc.assert(
    fc.property(fc.nat(99), fc.nat(99), fc.nat(999), (hours, minutes, milliseconds) => {
      expect(parseDuration(`${hours}h${minutes}M${milliseconds}ms`)).toBe(
        (hours * 60 + minutes) * 60_000 + milliseconds,
      );
    }),
    SEEDED,
  );
  expect(["5", "", "-5m", "5 minutes", "m"].map(parseDuration)).toEqual(Array(5).fill(undefined));
});
