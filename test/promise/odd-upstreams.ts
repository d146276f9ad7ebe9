import { gzipSync } from "node:zlib";
import { DAY } from "../../registry/domain/time.ts";
import { THIS_PLATFORM } from "../../testkit/clients.ts";
import { createSigner, type Signer } from "../../testkit/gpg.ts";
import { sha256 } from "../../testkit/sha256.ts";
import { type Site, tarball } from "../mirror/support.ts";

// Packages that clients install from a registry, though few registries serve them so.

/** This machine's comes last, so that nothing works by looking at the first alone. */
export const PLATFORMS = ["plan9_arm", THIS_PLATFORM];
export const GREETING = 'output "greeting" { value = "hello" }\n';

type Answer = ReturnType<Site["provider"]>["answer"];
type Offer = (site: Site, address: string, signer: Signer) => unknown;

const release = (site: Site, address: string, signer: Signer) =>
  site.provider(address, "1.0.0", { signer, platforms: PLATFORMS });
const lineOf = ({ shasum, filename }: Answer) => `${shasum}  ${filename}\n`;

function attest(site: Site, answers: Answer[], path: string, checksums: Buffer | string, signer: Signer) {
  site.files.set(path, Buffer.from(checksums)).set(`${path}.sig`, signer.sign(checksums));
  for (const answer of answers) {
    Object.assign(answer, { shasums_url: path, shasums_signature_url: `${path}.sig` });
    answer.signing_keys = { gpg_public_keys: [{ ascii_armor: signer.publicKey() }] };
  }
}

/** A release with a SHA256SUMS of its own for each platform, after `edit` has changed each answer. */
export const perPlatform =
  (edit: (answer: Answer) => Signer | undefined = () => undefined): Offer =>
  (site, address, signer) => {
    for (const answer of release(site, address, signer).answers) {
      const own = edit(answer) ?? signer;
      attest(site, [answer], `/sums/${address}/${answer.os}`, lineOf(answer), own);
    }
  };

const withChecksums =
  (write: (answers: Answer[]) => Buffer | string): Offer =>
  (site, address, signer) => {
    const { answers } = release(site, address, signer);
    attest(site, answers, `/sums/${address}`, write(answers), signer);
  };
const plain = (answers: Answer[]) => answers.map(lineOf).join("");

export const ODD_PROVIDERS: Record<string, Offer> = {
  "sums-per-platform": perPlatform(),
  "key-per-platform": perPlatform(() => createSigner()),
  "one-zip-name": perPlatform((answer) => void Object.assign(answer, { filename: "provider.zip" })),
  "zips-in-folders": withChecksums((answers) =>
    plain(answers.map((answer) => Object.assign(answer, { filename: `${answer.os}/provider.zip` }))),
  ),
  "zip-of-another-platform": withChecksums(([first, second]) => {
    Object.assign(second, { filename: first.filename, shasum: first.shasum, download_url: first.download_url });
    return lineOf(first);
  }),
  "sums-in-latin1": withChecksums((answers) => Buffer.from(`${plain(answers)}${sha256("")}  été.txt\n`, "latin1")),
  "sums-with-bom": withChecksums((answers) => `\ufeff${sha256("")}  notes.txt\n${plain(answers)}`),
  "sums-name-a-zip-twice": withChecksums((answers) => plain([...answers, { ...answers[1], shasum: sha256("") }])),
  "signed-after-expiry"(site, address) {
    const signer = createSigner({ createdAt: new Date(Date.now() - 10 * DAY) });
    const { answers } = release(site, address, signer);
    signer.setExpiry("1d", { at: new Date(Date.now() - 9 * DAY) });
    for (const answer of answers) answer.signing_keys = { gpg_public_keys: [{ ascii_armor: signer.publicKey() }] };
  },
  "list-without-platforms"(site, address, signer) {
    release(site, address, signer);
    site.files.set(`/p/${address}/versions`, { versions: [{ version: "1.0.0" }] });
  },
  "list-in-latin1"(site, address, signer) {
    release(site, address, signer);
    const list = { ...site.files.get(`/p/${address}/versions`), note: "été" };
    site.files.set(`/p/${address}/versions`, Buffer.from(JSON.stringify(list), "latin1"));
  },
  "fields-in-capitals"(site, address, signer) {
    release(site, address, signer);
    const list = JSON.stringify(site.files.get(`/p/${address}/versions`));
    site.files.set(`/p/${address}/versions`, Buffer.from(list.replaceAll('"version', '"Version')));
  },
  "gzip-encoded"(site, address, signer) {
    for (const path of [`/p/${address}/versions`, release(site, address, signer).sums]) {
      const content = site.files.get(path);
      const body = gzipSync(content instanceof Uint8Array ? content : JSON.stringify(content));
      site.files.set(path, (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(body));
    }
  },
  "nine-redirects"(site, address, signer) {
    const [, answer] = release(site, address, signer).answers;
    for (let hop = 0; hop < 9; hop++) {
      const location = answer.download_url;
      answer.download_url = `/hop/${address}/${hop}`;
      site.files.set(answer.download_url, (response) => response.writeHead(302, { location }).end());
    }
  },
  "password-in-link"(site, address, signer) {
    const [, answer] = release(site, address, signer).answers;
    const [path, zip] = [answer.download_url, site.files.get(answer.download_url)];
    answer.download_url = site.url.replace("//", "//reader:se%40cret@") + path;
    site.files.set(path, (response) =>
      response.req.headers.authorization === `Basic ${btoa("reader:se@cret")}`
        ? response.end(zip)
        : response.writeHead(401).end(),
    );
  },
  "another-platform-is-broken"(site, address, signer) {
    release(site, address, signer);
    site.files.set(`/p/${address}/1.0.0/download/plan9/arm`, { shasum: "" });
  },
  "another-platform-is-forged"(site, address, signer) {
    perPlatform()(site, address, signer);
    site.files.set(`/sums/${address}/plan9.sig`, signer.sign("other"));
  },
};

/** The module calls a sibling folder, so it installs only with its whole package. */
export const moduleArchive = (top = "") =>
  tarball({ [`${top}modules/a/main.tf`]: 'module "b" { source = "../b" }\n', [`${top}modules/b/main.tf`]: GREETING });

export const ODD_MODULES: Record<string, (site: Site, address: string) => Promise<void>> = {
  async "behind-a-page"(site, address) {
    site.files.set(`/${address}.tgz`, await moduleArchive("top/"));
    site.files.set(`/${address}`, (response) =>
      response.writeHead(200, { "x-terraform-get": `${site.url}/${address}.tgz//top` }).end(),
    );
    site.module(address, "1.0.0", `/${address}//modules/a`);
  },
  async "In-Capitals"(site, address) {
    site.files.set(`/${address}.tgz`, await moduleArchive());
    site.module(address, "1.0.0", `/${address}.tgz//modules/a`);
  },
  async "with-checksum"(site, address) {
    const archive = await moduleArchive();
    site.files.set(`/${address}.tgz`, archive);
    site.module(address, "1.0.0", `/${address}.tgz//modules/a?checksum=sha256:${sha256(archive)}`);
  },
};
