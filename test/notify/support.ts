import { administration } from "../../registry/admin/administration.ts";
import { adminServices } from "../../registry/admin-services.ts";
import type { CoreParts } from "../../registry/app.ts";
import { collect } from "../../registry/notify/collect.ts";
import { deliver, upcoming } from "../../registry/notify/deliver.ts";
import type { NotifyPorts } from "../../registry/notify/notify-ports.ts";

/** For an app in this process, where no job runs. */
export function notifying(app: CoreParts, replaced: Partial<NotifyPorts> = {}) {
  const notify = { ...app.notify, ...replaced };
  const adminOf = (...targets: string[]) =>
    administration(
      { ...adminServices(app), notify },
      { actor: "admin", grants: [{ scope: "admin", targets }], remedy: "" },
    );
  async function store() {
    for (const log of ["public", "private"] as const) while (await collect(notify, log));
  }
  return {
    notify,
    admin: adminOf("*"),
    adminOf,
    store,
    /** Stores what is new, and sends all that is due. */
    async flush() {
      await store();
      for (;;) {
        const due = (await upcoming(notify)).find(({ wait }) => wait === 0);
        if (!due) return;
        await deliver(notify, due.receiver);
      }
    },
  };
}
