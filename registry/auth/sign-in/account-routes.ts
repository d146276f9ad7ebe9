import type { Principal } from "../../domain/access/grants.ts";
import { RegistryError } from "../../domain/errors.ts";
import { fieldOf } from "../../http/request-body.ts";
import { type Page, principalOf, type Route, route } from "../../http/route.ts";
import { listPackages } from "../../tree/read-tree.ts";
import type { Guard } from "../guard.ts";
import { ownTokens, revokeOwnToken } from "../own-tokens.ts";
import { permits } from "../permissions.ts";
import { accountPage, type Revocation } from "./account-page.tsx";
import { redirect, SIGN_IN_PAGE } from "./browser.ts";
import { type FormResultPorts, resultsAt } from "./form-results.ts";

/** What a person may read, and their own tokens. */
export function accountRoutes({ ports, partitions, settings }: Guard, formPorts: FormResultPorts): Route[] {
  const results = resultsAt<Revocation>(formPorts, "/account");

  async function show(principal: Principal, outcome?: Revocation): Promise<Page> {
    const view = (await partitions.viewsFor(principal)).find(({ partition }) => partition.ports.isPrivate);
    const packages = view ? await listPackages(view.partition.ports.tree, "") : [];
    return accountPage({
      principal,
      packages: packages.filter((address) => permits(principal, "read", address)),
      tokens: await ownTokens(ports, principal),
      outcome,
    });
  }

  return [
    route("GET /account", SIGN_IN_PAGE, async ({ req }, { principal }) => {
      if (!principal?.session) return redirect(`${settings.publicUrl}/login`);
      const kept = await results.read(principal.session.csrfToken, req.query("result"));
      return show(principal, kept === "expired" ? undefined : kept);
    }),
    route("POST /account", { ...SIGN_IN_PAGE, permission: "authenticated" }, async (_, call) => {
      const principal = principalOf(call);
      if (!principal.session) throw new RegistryError("unauthenticated", "Sign in to revoke your own tokens.");
      try {
        await revokeOwnToken(ports, principal, fieldOf(call.form, "revoke"));
      } catch (error) {
        if (error instanceof RegistryError && error.code === "not-found") return show(principal, "missing");
        throw error;
      }
      return results.redirectTo(principal.session.csrfToken, {}, "revoked");
    }),
  ];
}
