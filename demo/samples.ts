import * as openpgp from "openpgp";
import { THIS_PLATFORM } from "../testkit/clients.ts";
import type { GitHub } from "../testkit/github/index.ts";
import { providerAssets, zipOf } from "../testkit/releases.ts";
import { MODULE_FILES, OFFICE_VERSIONS, PROVIDER_FILES } from "./sample-docs.ts";

const PLATFORMS = [...new Set([THIS_PLATFORM, "linux_amd64", "linux_arm64", "darwin_arm64", "windows_amd64"])];

export const FORGED = { address: "acme/weather", version: "1.2.0" };

export interface Samples {
  publicKey: string;
  repositories: string[];
  /** Tags the module's next version. */
  releaseGreeting(): void;
}

async function signedAssets(
  repository: string,
  version: string,
  key: openpgp.PrivateKey,
): Promise<Record<string, Uint8Array>> {
  const assets = providerAssets({ repository, version, platforms: PLATFORMS, protocols: ["6.0"] });
  const checksums = `${repository}_${version}_SHA256SUMS`;
  const message = await openpgp.createMessage({ binary: assets[checksums] as Uint8Array });
  const signature = await openpgp.sign({ message, signingKeys: key, detached: true, format: "binary" });
  return { ...assets, [`${checksums}.sig`]: signature as Uint8Array };
}

/** A signed provider with one forged release, a provider with no key, and two modules. Their programs do nothing. */
export async function publishSamples(github: GitHub): Promise<Samples> {
  const userIDs = [{ name: "Acme releases", email: "releases@acme.example" }];
  const { privateKey } = await openpgp.generateKey({
    type: "rsa",
    rsaBits: 2048,
    userIDs,
    subkeys: [],
    format: "object",
  });

  const name = "terraform-provider-weather";
  const weather = github.createRepo(`acme/${name}`, { description: "Weather stations and their alerts", stars: 128 });
  weather.commit(PROVIDER_FILES);
  for (const version of ["1.0.0", "1.1.0"])
    weather.release(`v${version}`, await signedAssets(name, version, privateKey));
  // The signature is genuine, but one zip was swapped after it was made.
  weather.release(`v${FORGED.version}`, {
    ...(await signedAssets(name, FORGED.version, privateKey)),
    [`${name}_${FORGED.version}_linux_amd64.zip`]: zipOf({ [name]: "something else" }),
  });

  const dice = github.createRepo("hobbyist/terraform-provider-dice", {
    description: "Rolls dice. Has no key.",
    stars: 3,
  });
  dice.release("v0.3.0", await signedAssets("terraform-provider-dice", "0.3.0", privateKey));

  const greeting = github.createRepo("acme/terraform-null-greeting", { description: "Says hello", stars: 17 });
  greeting.commit(MODULE_FILES);
  greeting.tag("v1.0.0");

  const office = github.createRepo("acme/terraform-null-office", { description: "Floors and desks", stars: 42 });
  for (const [version, files] of Object.entries(OFFICE_VERSIONS)) {
    office.commit(files);
    office.tag(`v${version}`);
  }

  return {
    publicKey: privateKey.toPublic().armor(),
    repositories: [weather, dice, greeting, office].map(({ fullName }) => fullName),
    releaseGreeting() {
      greeting.commit({ "CHANGELOG.md": "1.1.0 is friendlier.\n" });
      greeting.tag("v1.1.0");
    },
  };
}
