import type { ProviderVersion, Target } from "../../domain/package-schema.ts";
import type { IndexedRelease } from "../../ports/tree-index.ts";

// Nearly every zip's URL and name follow from the URL of SHA256SUMS. Leaving those out makes the index a
// fraction of the size. A packed release is a line of JSON, then a line of words: each target's platform
// and checksum. Those need no escaping, and words are cheaper to write than JSON.

type Head = [
  record: Partial<ProviderVersion>,
  hasSignedVersion: boolean,
  rest?: (Partial<Target> | null)[],
  keyTimes?: Pick<IndexedRelease, "first_key_time" | "keyless_time">,
];

function usualNames(shasumsUrl: string): { url: string; file: string } {
  const url = shasumsUrl.slice(0, -"SHA256SUMS".length);
  return { url, file: url.slice(url.lastIndexOf("/") + 1) };
}

export function packRelease({ record, hasSignedVersion, first_key_time, keyless_time }: IndexedRelease): string {
  const usual = usualNames(record.shasums_url);
  const words: string[] = [];
  let rest: Head[2];
  for (const target of record.targets) {
    const { os, arch, shasum, h1, size, kept } = target;
    const ending = `${os}_${arch}.zip`;
    const filename = target.filename === usual.file + ending ? undefined : target.filename;
    const download_url = target.download_url === usual.url + ending ? undefined : target.download_url;
    if ((filename ?? download_url ?? h1 ?? size ?? kept) !== undefined) {
      rest ??= [];
      rest[words.length / 3] = { filename, download_url, h1, size, kept };
    }
    words.push(os, arch, shasum);
  }
  const signatureUrl = record.shasums_signature_url;
  const shasums_signature_url = signatureUrl === `${record.shasums_url}.sig` ? undefined : signatureUrl;
  const head: Head = [Object.assign({}, record, { shasums_signature_url, targets: undefined }), hasSignedVersion, rest];
  if ((first_key_time ?? keyless_time) !== undefined) head.push({ first_key_time, keyless_time });
  return `${JSON.stringify(head)}\n${words.join(" ")}`;
}

export function unpackRelease(text: string): IndexedRelease {
  const [head = "", line = ""] = text.split("\n");
  const [partial, hasSignedVersion, rest, keyTimes] = JSON.parse(head) as Head;
  const record = partial as ProviderVersion;
  const usual = usualNames(record.shasums_url);
  record.shasums_signature_url ??= `${record.shasums_url}.sig`;
  record.targets = [];
  const words = line.split(" ");
  for (let at = 0; at + 2 < words.length; at += 3) {
    const [os = "", arch = "", shasum = ""] = [words[at], words[at + 1], words[at + 2]];
    const ending = `${os}_${arch}.zip`;
    const target = { os, arch, filename: usual.file + ending, download_url: usual.url + ending, shasum };
    record.targets.push(Object.assign(target, rest?.[at / 3]));
  }
  return { record, hasSignedVersion, ...keyTimes };
}
