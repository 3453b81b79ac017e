# shellcheck shell=bash
# What the scripts in this folder share. They run in the project's folder, and install below $tools.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
tools=$PWD/target/platforms
mkdir -p "$tools"

# from_conda_forge FOLDER PACKAGE...: installs the packages there, once.
from_conda_forge() {
    [[ -e $1/installed ]] && return
    rm -rf "$1"
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge --no-deps "${@:2}"
    touch "$1/installed"
}
