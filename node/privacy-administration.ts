import * as z from "zod";
import { type PrivacyAdministration, privacyAdministration } from "../registry/auth/privacy-changes.ts";
import { parseName } from "../registry/domain/address.ts";
import { RegistryError } from "../registry/domain/errors.ts";
import { ACCESS, type AdminOptions, administerWith, OLDER_SERVER } from "./administration.ts";
import { type ApiClient, ApiError } from "./net/api-client.ts";
import { placementOf } from "./private-workspace.ts";
import { commandActor, type Workspace } from "./workspace.ts";

async function isClosedAt(api: ApiClient): Promise<boolean> {
  try {
    return (await api.json(`GET ${ACCESS}/closed`, z.object({ closed: z.boolean() }))).closed;
  } catch (error) {
    // An older server does not say, and may be closed.
    throw error instanceof ApiError && error.httpStatus === 404 ? new RegistryError("conflict", OLDER_SERVER) : error;
  }
}

export function remotePrivacy(api: ApiClient): PrivacyAdministration {
  return {
    privacy: async () => ({
      namespaces: await api.json(
        `GET ${ACCESS}/namespaces`,
        z.array(z.string().transform((name) => parseName(name, "namespace"))),
      ),
      isClosed: await isClosedAt(api),
    }),
    makePrivate: (namespace) => api.send(`PUT ${ACCESS}/namespaces/${namespace}`),
    makePublic: (namespace) => api.send(`DELETE ${ACCESS}/namespaces/${namespace}`),
    setClosed: (isClosed) => api.send(`${isClosed ? "PUT" : "DELETE"} ${ACCESS}/closed`),
  };
}

export async function localPrivacy(workspace: Workspace): Promise<PrivacyAdministration> {
  return privacyAdministration(
    { ...workspace.ports, store: workspace.accessStore },
    await placementOf(workspace),
    commandActor(),
  );
}

export function administerPrivacy<T>(
  options: AdminOptions,
  work: (admin: PrivacyAdministration) => Promise<T>,
): Promise<T> {
  return administerWith(options, { local: localPrivacy, remote: remotePrivacy }, work);
}
