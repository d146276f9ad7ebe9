import type { Child } from "hono/jsx";
import type { TokenSummary } from "../../auth/tokens.ts";
import { describeGrants } from "../../domain/access/grants.ts";
import { Table, Time } from "../../web/parts.tsx";
import { ActionLink, Actions, type AdminPage, adminPage } from "./frame.tsx";

export function describeAccess({ grants, holder }: TokenSummary): string {
  return grants ? `May ${describeGrants(grants)}` : `A sign-in of ${holder}`;
}

function tokenRow(token: TokenSummary): Child[] {
  const { name, kind, made_by, outlasts_maker, expires, last_used } = token;
  return [
    <>
      <span class="version">{name}</span>
      <p class="hint">{describeAccess(token)}</p>
    </>,
    made_by && `${made_by}${outlasts_maker ? ", who is no longer its admin" : ""}`,
    last_used ? <Time at={last_used} /> : "Never",
    expires ? <Time at={expires} /> : "Never",
    <Actions>
      {kind === "token" && <ActionLink action="rotate-token" label="Rotate" subject={name} values={{ name }} />}
      <ActionLink action="revoke-token" label="Revoke" subject={name} values={{ name }} />
    </Actions>,
  ];
}

export const tokensPage: AdminPage = async (request) => {
  const tokens = await request.admin.listTokens();
  return adminPage(
    request,
    { tab: "tokens" },
    <>
      <Actions>
        <ActionLink action="create-token" label="Create a token" />
      </Actions>
      {tokens.length === 0 && <p class="muted">There are no tokens.</p>}
      <Table head={["Token", "Made by", "Last used", "Expires", "Actions"]} rows={tokens.toReversed().map(tokenRow)} />
    </>,
  );
};
