# For a tag such as v0.1.0, this builds all that users download, tries each file with word count, and attaches
# the files to a draft of a release. It publishes to no package index.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag names the version in Cargo.toml
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  program:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, system: linux-x86_64 }
          - { runner: windows-2025, system: windows-x86_64 }
          - { runner: macos-15, system: macos-arm64 }
          - { runner: macos-15-intel, system: macos-x86_64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      # With this, mrflow.exe runs on a computer that does not have Visual C++'s libraries.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Test scripts and output on this system
        run: cargo test --locked --no-fail-fast --test={platforms,scripts,storing,appending,examples,published}
      - name: Build the wheel, on Linux for glibc 2.17
        run: python -m pip wheel . --wheel-dir target/downloads --config-settings portable=true
      - name: Try the wheel
        run: |
          python -m pip install --no-index target/downloads/*.whl
          python tests/python/word_count.py
      - name: Pack the wheel's program by itself, and try it
        env:
          SYSTEM: ${{ matrix.system }}
        run: python .github/pack_program.py target/downloads/*.whl "target/downloads/mrflow-$GITHUB_REF_NAME-$SYSTEM"
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.system }}
          path: target/downloads/*
          if-no-files-found: error

  source:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the source package for pip
        run: |
          python -m pip install build
          python -m build --sdist --outdir target/downloads
      - name: Try it
        run: |
          python -m pip install target/downloads/*.tar.gz
          python tests/python/word_count.py
      - uses: actions/upload-artifact@v5
        with:
          name: source
          path: target/downloads/*
          if-no-files-found: error

  playground-and-book:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: src/bindings/playground/build
      - name: Try the playground
        run: CHROMIUM=$(command -v google-chrome) node --test .github/word_count.test.mjs
      - name: Build the book, with the playground where its link leads
        run: |
          cargo install --locked mdbook@0.5.2
          mdbook build book
          mkdir target/downloads
          cp target/playground/mrflow.html target/downloads
          cp target/playground/mrflow.html book/book
          cd book/book
          zip --quiet --recurse-paths "../../target/downloads/mrflow-$GITHUB_REF_NAME-book.zip" .
      - uses: actions/upload-artifact@v5
        with:
          name: playground-and-book
          path: target/downloads/*
          if-no-files-found: error

  # Only this job may write, and it runs none of the project's code.
  release:
    needs: [program, source, playground-and-book]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum mrflow* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" mrflow* SHA256SUMS --draft --verify-tag \
            --title "mrflow ${GITHUB_REF_NAME#v}" --notes "CHANGELOG.md lists the changes."
