/**
 * What a message tells its reader to do next. A page links to those steps that its reader may take, and other outputs
 * have only the message. An `address` is a package's, as text.
 */
export type NextStep =
  /** Open the page again, or go back to the form. */
  | { to: "retry" }
  | { to: "sign-in" | "github-sign-in" | "account" }
  /** Without a text, all packages. */
  | { to: "search"; text?: string }
  | { to: "package" | "status" | "versions"; address: string }
  /** The authors' forms. `resubmit` has a listed package's repository checked again. */
  | { to: "submit" | "resubmit"; repository?: string }
  | { to: "keys"; namespace: string; provider?: string }
  /** The admin pages. Without an address, `crawl` is of all packages. */
  | { to: "add" | "crawl"; address?: string }
  | { to: "manage"; address: string };
