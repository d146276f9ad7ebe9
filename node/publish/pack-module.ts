import { type Bytes, readAll } from "../../registry/domain/bytes.ts";
import { RegistryError } from "../../registry/domain/errors.ts";
import { describeBytes } from "../../registry/domain/limits.ts";
import { UPLOAD_LIMITS } from "../../registry/domain/publication.ts";
import { packFiles } from "../archives/folder-walk.ts";
import type { ModuleFiles } from "./module-files.ts";

const GZIP_SYSTEM_BYTE = 9;
const UNKNOWN_SYSTEM = 255;

function tooLarge({ files }: ModuleFiles, limit: string): RegistryError {
  const largest = [...files].sort(([, a], [, b]) => b.size - a.size).slice(0, 3);
  const named = largest.map(([path, { size }]) => `${path} (${describeBytes(size)})`).join(", ");
  return new RegistryError(
    "too-large",
    `The module is over the limit of ${limit}. Leave files out with .terraformignore. The largest: ${named}.`,
  );
}

export async function packModule(module: ModuleFiles): Promise<Bytes> {
  const { requestBytes, moduleUnpackedBytes } = UPLOAD_LIMITS;
  const unpackedBytes = [...module.files.values()].reduce((total, { size }) => total + size, 0);
  if (unpackedBytes > moduleUnpackedBytes) throw tooLarge(module, describeBytes(moduleUnpackedBytes));
  const archive = await readAll(packFiles(module.files), requestBytes, "The archive").catch((error: unknown) => {
    throw error instanceof RegistryError ? tooLarge(module, `${describeBytes(requestBytes)} packed`) : error;
  });
  archive[GZIP_SYSTEM_BYTE] = UNKNOWN_SYSTEM;
  return archive;
}
