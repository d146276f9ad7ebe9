import * as z from "zod";
import { checked } from "../domain/json-file.ts";
import { isPlainFolder } from "../domain/modules/module-location.ts";
import { moduleVersionSchema } from "../domain/package-file.ts";

const mirroredModuleVersion = moduleVersionSchema.extend({
  kept_format: z.enum(["tar.gz", "zip"]).default("tar.gz"),
  /** Unlike `kept_root`, it may be several folders deep. */
  kept_folder: z.string().refine(isPlainFolder).optional(),
  /** Where the upstream sends clients. Recorded only with `prefer_git`. */
  location: z.string().optional(),
});

export type MirroredModuleVersion = z.infer<typeof mirroredModuleVersion>;

const outline = z.object({ versions: z.array(z.unknown()).nullable() });

/** The valid entries of a module's file in an upstream's tree. */
export function readMirroredModule(json: unknown): MirroredModuleVersion[] {
  return (checked(outline, json).versions ?? []).flatMap((entry) => mirroredModuleVersion.safeParse(entry).data ?? []);
}
