#!/usr/bin/env bash
# Installs the real programs that the tests are judged by: some from Debian, the rest from conda-forge into .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A debian=([git]=git [gpg]=gnupg [openssl]=openssl [nginx]=nginx-light [chromium]=chromium [ip]=iproute2)
missing=()
for program in "${!debian[@]}"; do
  PATH="$PATH:/usr/sbin" command -v "$program" >/dev/null || missing+=("${debian[$program]}")
done
if ((${#missing[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
fi

if ! command -v micromamba >/dev/null; then
  echo "micromamba is needed to install tofu, terraform and Gitea from conda-forge: see https://mamba.readthedocs.io" >&2
  exit 1
fi
if [[ ! -x .tools/bin/tofu || ! -x .tools/bin/go ]]; then
  micromamba create --quiet --yes --prefix "$PWD/.tools" --override-channels --channel conda-forge \
    opentofu terraform terragrunt goreleaser go terraform-provider-null
fi
# Gitea has a prefix of its own, or the git that it brings would come before the system's.
if [[ ! -x .tools/bin/gitea ]]; then
  micromamba create --quiet --yes --prefix "$PWD/.tools/gitea" --override-channels --channel conda-forge gitea
  ln -sf ../gitea/bin/gitea .tools/bin/gitea
fi
