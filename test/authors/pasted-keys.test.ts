import fc from "fast-check";
import * as openpgp from "openpgp";
import { expect, test } from "vitest";
import { encodeText } from "../../registry/domain/bytes.ts";
import { inspectKey, readSubmittedKeys } from "../../registry/keys/inspect-key.ts";
import { createSigner, type SignerOptions } from "../../testkit/gpg.ts";
import { step } from "./fixtures.ts";

const [alice, bob] = [createSigner({ signingSubkey: true }), createSigner()];
const [aliceKey, bobKey, aliceSecret] = [alice.publicKey(), bob.publicKey(), alice.privateKey()];

const read = (paste: string | Uint8Array) => readSubmittedKeys(typeof paste === "string" ? encodeText(paste) : paste);
const armorsIn = async (paste: string | Uint8Array) => (await read(paste)).keys.map(({ facts }) => facts.armor);
const eachLine = (edit: (line: string) => string) => (text: string) => text.split("\n").map(edit).join("\n");

/** In the order in which they would happen to a text. */
const MANGLINGS: Record<string, (text: string) => string> = {
  "armor headers": (text) =>
    text.replaceAll(/(BEGIN.*-----\n)/g, "$1Version: GnuPG v2\nComment: https://example.com/a=b\n"),
  "no checksum": (text) => text.replaceAll(/^=.{4}\n/gm, ""),
  "no blank line": (text) => text.replaceAll("\n\n", "\n"),
  "a shell around it": (text) => `❯ gpg --armor --export\ngpg: checking the trustdb\n${text}me@host:~$ `,
  "a fence": (text) => `My key:\n\n\`\`\`pgp\n${text}\n\`\`\`\nThanks!`,
  indentation: eachLine((line) => `\t  ${line}`),
  "no-break spaces": (text) => text.replaceAll(" ", "\u00a0"),
  colours: eachLine((line) => `\u001b[1;32m${line}\u001b[0m`),
  "a quotation": eachLine((line) => `> ${line}`),
  "trailing spaces": eachLine((line) => `${line}  `),
  "doubled lines": (text) => text.replaceAll("\n", "\n\n"),
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "a JSON string": (text) => JSON.stringify({ ascii_armor: text }).replaceAll("/", "\\/").replaceAll("+", "\\u002B"),
};
const ENCODINGS = [encodeText, (text: string) => encodeText(`\ufeff${text}`)];
const mangled = (text: string) =>
  fc
    .tuple(fc.subarray(Object.keys(MANGLINGS)), fc.constantFrom(...ENCODINGS))
    .map(([names, encode]) => encode(names.reduce((result, name) => MANGLINGS[name](result), text)));

test("however a key was pasted, it reads as the clean one does", async () => {
  const clean = await armorsIn(aliceKey + bobKey);
  expect(clean).toHaveLength(2);
  const property = fc.asyncProperty(mangled(aliceKey + bobKey + aliceKey), async (paste) => {
    expect(await armorsIn(paste)).toEqual(clean);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
  expect(await armorsIn(Buffer.concat([alice.publicKeyBinary(), bob.publicKeyBinary()]))).toEqual(clean);
  for (const newline of [" ", "", "\r"])
    expect(await armorsIn((aliceKey + bobKey).replaceAll("\n", newline))).toEqual(clean);
});

test("however a private key was pasted, it is refused without being quoted", async () => {
  async function expectRefused(paste: string | Uint8Array) {
    const { steps, keys } = await read(paste);
    expect([keys, steps]).toEqual([
      [],
      [{ name: "public only", outcome: "failed", detail: expect.stringMatching(/^This is a private key\./) }],
    ]);
  }
  await fc.assert(fc.asyncProperty(mangled(bobKey + aliceSecret), expectRefused), { seed: 5, numRuns: 30 });
  await expectRefused(aliceSecret.replaceAll("PRIVATE", "PUBLIC"));
  await expectRefused((await openpgp.readKey({ armoredKey: aliceSecret })).write());
  await expectRefused("-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n-----END OPENSSH PRIVATE KEY-----");
});

test("a damaged key gives a failed step or a key, and never an exception", async () => {
  const bytes = alice.publicKeyBinary();
  const place = fc.nat(bytes.length - 1);
  const property = fc.asyncProperty(place, fc.nat(255), fc.boolean(), async (at, value, isCut) => {
    const { steps, keys } = await read(isCut ? bytes.slice(0, at) : Uint8Array.from(bytes).with(at, value));
    expect(steps.some(({ outcome }) => outcome === "failed")).toBe(keys.length === 0);
    for (const { key, facts } of keys) await inspectKey(key, facts, Date.now());
  });
  await fc.assert(property, { seed: 5, numRuns: 120 });
});

test.each([
  ["nothing", "", "No line"],
  ["an SSH key", "ssh-ed25519 AAAAC3Nz me@host", "No line"],
  [
    "a signature",
    Buffer.from(bob.sign("", { armor: true }))
      .toString()
      .replaceAll("SIGNATURE", "PUBLIC KEY BLOCK"),
    "revocation certificate",
  ],
  ["a key in UTF-16", Buffer.from(`\ufeff${aliceKey}`, "utf16le"), "not valid UTF-8"],
  ["a private key in UTF-16", Buffer.from(`\ufeff${aliceSecret}`, "utf16le"), "^The key is not valid UTF-8"],
  ["half a key", aliceKey.slice(0, 300), "cut short"],
  ["too many keys", bobKey.repeat(21), "at most 20"],
  ["too much", aliceKey.padEnd(2 ** 20 + 1), "1 MiB"],
])("%s is refused with the way to export a key", async (_, paste, told) => {
  const [{ outcome, detail }] = (await read(paste)).steps;
  expect([outcome, detail]).toEqual(["failed", expect.stringMatching(new RegExp(`${told}.*Export`))]);
});

test("what its holder did not sign is dropped from a key, and a flood of signatures is refused", async () => {
  const [mine, theirs] = await Promise.all([bobKey, aliceKey].map((armoredKey) => openpgp.readKey({ armoredKey })));
  const grafted = mine.toPacketList();
  grafted.push(...theirs.users[0].toPacketList(), ...theirs.subkeys[0].toPacketList());
  expect(await armorsIn(grafted.write())).toEqual(await armorsIn(bobKey));

  const flooded = mine.toPacketList();
  flooded.push(...Array(500).fill(mine.users[0].selfCertifications[0]));
  expect((await read(flooded.write())).steps[0].detail).toContain("at most 500 signatures");
});

test.each<[SignerOptions, string, string, string]>([
  [{ algorithm: "dsa2048" }, "strength", "warning", "dsa 2048 is weak"],
  [{ algorithm: "nistp256" }, "strength", "passed", "nistP256"],
  [{ email: "nobody" }, "identity", "warning", "--quick-add-uid"],
  [{ createdAt: new Date("2020-01-01"), expires: "2021-01-01" }, "expiry", "warning", "expired on 2021-01-01"],
])("a key made with %j: %s is %s", async (options, name, outcome, told) => {
  const { steps, keys } = await read(createSigner(options).publicKey());
  for (const { key, facts } of keys) steps.push(...(await inspectKey(key, facts, Date.now())));
  expect(step({ steps }, name)).toEqual({ name, outcome, detail: expect.stringContaining(told) });
});

test("a key exported without its signing subkey cannot sign", async () => {
  const key = await openpgp.readKey({ armoredKey: aliceKey });
  key.subkeys = [];
  const [bare] = (await read(key.armor())).keys;
  expect((await inspectKey(bare.key, bare.facts, Date.now())).at(-1)).toMatchObject({
    name: "can sign",
    outcome: "failed",
  });
});
