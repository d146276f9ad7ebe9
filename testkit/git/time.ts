/** Git's and GitHub's timestamps have whole seconds, so the stand-ins keep time in them. */
export type Seconds = number;

export const secondsOf = (date: Date = new Date()): Seconds => Math.floor(date.getTime() / 1000);

export const timestamp = (time: Seconds): string => new Date(time * 1000).toISOString().replace(".000Z", "Z");

/** Now, or just past `previous`: tests make several changes a second, and each must show. */
export const laterThan = (previous: Seconds): Seconds => Math.max(secondsOf(), previous + 1);
