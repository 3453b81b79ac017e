# shellcheck shell=bash
# What the scripts in this folder share. They run in the project's folder, and install below $tools.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=/dev/null
source src/bindings/toolchains.sh
tools=$PWD/target/platforms
mkdir -p "$tools"
