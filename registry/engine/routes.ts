import { RegistryError } from "../domain/errors.ts";
import { jsonDocument, sendDocument } from "../http/answer.ts";
import { param, versionParam } from "../http/params.ts";
import { type Route, route } from "../http/route.ts";
import { sendMirroredFile } from "../mirror/mirrored-files.ts";
import type { Engine } from "./engine.ts";
import { ENGINE_KEY_NAME, ENGINE_PATH } from "./release-names.ts";

// tenv can send a user and a password, but no bearer token.
const READ = { target: "registry", permission: "read", takesPassword: true } as const;

const nothing = (): RegistryError =>
  new RegistryError(
    "not-found",
    "This registry has no OpenTofu release. The operator serves them with --engine, or imports a bundle.",
  );

/** The TofuDL layout. */
export function engineRoutes(engine: Engine): Route[] {
  return [
    route(`GET ${ENGINE_PATH}/api.json`, READ, async () => {
      const releases = await engine.releases();
      if (releases.length === 0 && !engine.settings.source) throw nothing();
      return sendDocument(jsonDocument({ versions: releases.map(({ version, files }) => ({ id: version, files })) }));
    }),
    route(`GET ${ENGINE_PATH}/${ENGINE_KEY_NAME}`, READ, async () => {
      const keys = await engine.keys();
      if (keys.length === 0) throw nothing();
      return sendDocument({ body: keys.join(""), contentType: "application/pgp-keys" });
    }),
    route(`GET ${ENGINE_PATH}/:version/:file`, READ, async (context) => {
      const sha256 = await engine.file(versionParam(context.req.param("version")), param(context, "file"));
      return sendMirroredFile(context, engine.store, sha256);
    }),
  ];
}
