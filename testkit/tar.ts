import { gzipSync } from "node:zlib";
import { packTar, type TarHeader } from "modern-tar";

/** `others` are entries without content, such as links. */
export async function tarGz(files: Record<string, string | Uint8Array>, ...others: Partial<TarHeader>[]) {
  const entries = Object.entries(files).map(([name, body]) => ({
    header: { name, size: Buffer.byteLength(body) },
    body,
  }));
  return gzipSync(
    await packTar([...entries, ...others.map((header) => ({ header: { name: "", size: 0, ...header } }))]),
  );
}
