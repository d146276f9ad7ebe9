import type { Child } from "hono/jsx";
import type { ReceiverSummary } from "../../notify/receivers.ts";
import { counted, lines, StateBadge, Table, Time } from "../../web/parts.tsx";
import { ActionLink, Actions, type AdminPage, adminPage } from "./frame.tsx";

export const nameOfReceiver = ({ name, origin }: ReceiverSummary): string => (name ? `${name}, at ${origin}` : origin);

function receiverRow(receiver: ReceiverSummary): Child[] {
  const { id, format, events, namespaces, failing, waiting, dropped, last_success, last_failure } = receiver;
  const subject = nameOfReceiver(receiver);
  return [
    <>
      {subject}
      <p class="hint">
        As {format}: {events?.join(", ") ?? "all events"}, of {namespaces?.join(", ") ?? "the whole registry"}
        {receiver.outlasts_maker && `. Made by ${receiver.made_by}, who is no longer its admin`}
      </p>
    </>,
    <>
      <StateBadge state={failing ? "failing" : "active"} />
      <div class="hint">
        {lines([
          failing && last_failure?.message,
          waiting > 0 && `${counted(waiting, "notification")} to send.`,
          dropped > 0 && `${counted(dropped, "notification")} dropped.`,
        ])}
      </div>
    </>,
    last_success ? <Time at={last_success} exact /> : "Never",
    <Actions>
      <ActionLink action="test-receiver" label="Test" subject={subject} values={{ id }} />
      <ActionLink action="remove-receiver" label="Remove" subject={subject} values={{ id }} />
    </Actions>,
  ];
}

export const notificationsPage: AdminPage = async (request) => {
  const receivers = await request.admin.listReceivers();
  return adminPage(
    request,
    { tab: "notifications" },
    <>
      <Actions>
        <ActionLink action="add-receiver" label="Add a receiver" />
      </Actions>
      {receivers.length === 0 && <p class="muted">Nobody is notified.</p>}
      <Table head={["Receiver", "State", "Last delivery", "Actions"]} rows={receivers.map(receiverRow)} />
    </>,
  );
};
