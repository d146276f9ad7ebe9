/** What a receiver can ask for: the audit log's actions that cause each, and what a chat message calls it. */
export const EVENTS = {
  "version.listed": { actions: ["version-added", "version-approved"], label: "Listed" },
  "version.refused": { actions: ["version-refused", "download-refused"], label: "Refused" },
  "version.pending": { actions: ["version-held"], label: "Waiting for approval" },
  "version.approved": { actions: ["version-approved"], label: "Approved" },
  "version.rejected": { actions: ["version-rejected"], label: "Rejected" },
  "version.deprecated": { actions: ["deprecated"], label: "Deprecated" },
  "version.undeprecated": { actions: ["undeprecated"], label: "No longer deprecated" },
  "version.withdrawn": { actions: ["version-withdrawn"], label: "Withdrawn" },
  "version.reinstated": { actions: ["version-reinstated", "version-restored"], label: "Reinstated" },
  "version.deleted": { actions: ["version-deleted"], label: "Deleted" },
  "submission.pending": { actions: ["submission-held"], label: "Submission waiting for approval" },
  "submission.accepted": { actions: ["submission-approved", "submission-accepted"], label: "Submission accepted" },
  "submission.rejected": { actions: ["submission-rejected"], label: "Submission rejected" },
  "crawl.failing": { actions: ["crawl-failing"], label: "The crawl is failing" },
  "crawl.recovered": { actions: ["crawl-recovered"], label: "The crawl works again" },
} satisfies Record<string, { actions: string[]; label: string }>;

export type EventName = keyof typeof EVENTS;
export const EVENT_NAMES = Object.keys(EVENTS) as EventName[];

export const FORMATS = ["json", "slack"] as const;

/** What `notify test` sends, whatever the receiver has asked for. */
export const TEST_EVENT = "receiver.test";

/** A notification's JSON. */
export interface Payload {
  type: EventName | typeof TEST_EVENT;
  timestamp: string;
  data: {
    /** With its upstream's host, if it is mirrored. */
    package?: string;
    /** Only for this registry's own packages. */
    namespace?: string;
    upstream?: string;
    version?: string;
    actor: string;
    detail?: string;
    private: boolean;
    /** These two are added when it is sent, by a server that knows its public URL. */
    registry?: string;
    url?: string;
  };
}

export function isAboutTheCrawl(name: EventName): boolean {
  return name.startsWith("crawl.");
}

export function eventsCausedBy(action: string): EventName[] {
  return EVENT_NAMES.filter((name) => EVENTS[name].actions.includes(action));
}

/** The events that an operator means by `version.listed`, by `listed`, or by `version`. */
export function eventsNamed(text: string): EventName[] {
  const wanted = text.trim().toLowerCase().replace(/\.\*$/, "");
  return EVENT_NAMES.filter((name) => [wanted, `version.${wanted}`].includes(name) || name.startsWith(`${wanted}.`));
}
