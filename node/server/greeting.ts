import { hostBlock } from "../../registry/client/client-config.ts";
import { output } from "../output.ts";

/** Says where the server is, and how to point tofu at it. */
export function greet(listeningUrl: string, publicUrl: string | undefined): void {
  const url = publicUrl ?? listeningUrl;
  const config = hostBlock("registry.opentofu.org", url);
  const lines = [
    "To use it in place of the default registry, paste this into the shell where you run tofu:",
    "",
    "cat > tofu-registry.tfrc <<'EOF'",
    ...config.split("\n"),
    "EOF",
    'export TF_CLI_CONFIG_FILE="$PWD/tofu-registry.tfrc"',
    "",
    'For terraform, write "registry.terraform.io" as the host.',
    ...(url.startsWith("https:")
      ? [`Or, with no configuration, write sources as ${new URL(url).host}/NAMESPACE/NAME.`]
      : []),
  ];
  output.info(`Listening on ${listeningUrl}`, { url: listeningUrl, cli_config: config });
  if (output.isTerminal) output.text(["", ...lines, ""]);
  else output.info(`Save this as a file, and name it in TF_CLI_CONFIG_FILE: ${config}`);
}
