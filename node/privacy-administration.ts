import * as z from "zod";
import { type PrivacyAdministration, privacyAdministration } from "../registry/auth/privacy-changes.ts";
import { parseName } from "../registry/domain/address.ts";
import { type AdminOptions, administerWith } from "./administration.ts";
import type { ApiClient } from "./net/api-client.ts";
import { placementOf } from "./private-workspace.ts";
import { commandActor, type Workspace } from "./workspace.ts";

const ACCESS = "/api/v1/access";

export function remotePrivacy(api: ApiClient): PrivacyAdministration {
  return {
    privacy: async () => ({
      namespaces: await api.json(
        `GET ${ACCESS}/namespaces`,
        z.array(z.string().transform((name) => parseName(name, "namespace"))),
      ),
      isClosed: (await api.json(`GET ${ACCESS}/closed`, z.object({ closed: z.boolean() }))).closed,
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
