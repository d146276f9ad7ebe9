import { createTarPacker } from "modern-tar";

export interface TarFile {
  name: string;
  size: number;
  isExecutable?: boolean;
  open(): ReadableStream<Uint8Array> | Promise<ReadableStream<Uint8Array>>;
}

/** Late enough for a zip, which modules often make of their own files. */
const MODIFIED = new Date("2000-01-01T00:00:00Z");

/** The same files give the same bytes: no time, owner or umask enters. */
export function tarStream(files: Iterable<TarFile>): ReadableStream<Uint8Array> {
  const { readable, controller } = createTarPacker();
  async function pack(): Promise<void> {
    for (const { name, size, isExecutable, open } of files) {
      const content = await open();
      await content.pipeTo(
        controller.add({ name, size, type: "file", mode: isExecutable ? 0o755 : 0o644, mtime: MODIFIED }),
      );
    }
    controller.finalize();
  }
  pack().catch(controller.error);
  return readable;
}
