# shellcheck shell=bash
# How the scripts that build for another system get their compilers. Rust's library for that system comes from
# rustup. Where rustup cannot add it, it comes from conda-forge, into a folder that the caller names.

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# from_conda_forge FOLDER PACKAGE...: installs the packages there, once.
from_conda_forge() {
    [[ -e $1/complete ]] && return
    command -v micromamba >/dev/null &&
        rm -rf "$1" &&
        micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" &&
        touch "$1/complete"
}

# needs_conda_forge TARGET FOLDER: whether Rust has no library for the target, even after rustup has tried.
needs_conda_forge() {
    [[ ! -d $(rustc --print target-libdir --target "$1") ]] && { [[ -e $2/complete ]] || ! rustup target add "$1"; }
}

# rust_from_conda_forge TARGET FOLDER PACKAGE...
rust_from_conda_forge() {
    echo "rustup cannot add $1, so it comes from conda-forge"
    from_conda_forge "$2" --no-deps "${@:3}" ||
        fail "cannot install Rust for $1" "install rustup (https://rustup.rs) or micromamba, and try again"
}

# set_up_rust TARGET FOLDER: after this, `cargo` can build for the target.
set_up_rust() {
    needs_conda_forge "$1" "$2" || return 0
    # conda-forge has no library of Rust 1.95 for WebAssembly or macOS, so the compiler comes from there too.
    local version=1.96.0
    rust_from_conda_forge "$1" "$2" {rust,"rust-std-$(rustc --print host-tuple)","rust-std-$1"}"=$version"
    PATH=$2/bin:$PATH
}
