import { sha256 } from "./sha256.ts";

/** A provider version as the public registry records it. Nothing is behind its URLs. */
export function importedVersion(address: string, version: string, platforms = ["linux_amd64", "darwin_arm64"]) {
  const [namespace, name] = address.split("/");
  const prefix = `terraform-provider-${name}_${version}`;
  const release = `https://github.com/${namespace}/terraform-provider-${name}/releases/download/v${version}`;
  return {
    version,
    protocols: ["5.0"],
    shasums_url: `${release}/${prefix}_SHA256SUMS`,
    shasums_signature_url: `${release}/${prefix}_SHA256SUMS.sig`,
    targets: platforms.map((platform) => {
      const [os, arch] = platform.split("_");
      const filename = `${prefix}_${platform}.zip`;
      const shasum = sha256(filename);
      return { os, arch, filename, download_url: `${release}/${filename}`, shasum };
    }),
  };
}

export function importedProvider(address: string, ...versions: string[]) {
  return { versions: versions.map((version) => importedVersion(address, version)) };
}

export function importedModule(...versions: string[]) {
  return { versions: versions.map((version) => ({ version })) };
}
