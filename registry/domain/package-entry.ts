import { type Approval, type PackageVersion, UPLOAD_SCHEME, type Withdrawal } from "./package-schema.ts";

export function isUploaded(entry: PackageVersion): boolean {
  return "targets" in entry ? entry.shasums_url.startsWith(UPLOAD_SCHEME) : entry.uploaded_content !== undefined;
}

/** Any withdrawal that the registry did not make by itself, so also one that was written by hand. */
export function isWithdrawnByPerson({ withdrawn }: { withdrawn?: Withdrawal }): boolean {
  return !!withdrawn && !["crawler", "registry", "verify"].includes(withdrawn.by ?? "");
}

/** Pending or rejected. */
export function lacksApproval(entry: Record<string, unknown> | null | undefined): boolean {
  const approval = entry?.approval as Approval | null | undefined;
  return !!approval && approval.state !== "approved";
}

export function isDeleted(entry: { withdrawn?: unknown } | undefined): boolean {
  return (entry?.withdrawn as Withdrawal | null | undefined)?.deleted === true;
}

export function platformOf({ os, arch }: { os: string; arch: string }): string {
  return `${os}_${arch}`;
}

/** Whether an entry names the key that signed it. An imported one names none. */
export function isSigned(entry: { signer?: unknown } | Record<string, unknown> | undefined): boolean {
  return (entry?.signer ?? "none") !== "none";
}
