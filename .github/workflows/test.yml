name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install the oldest supported Rust
        run: rustup toolchain install 1.95 --profile minimal --component clippy
      - name: Lint
        run: cargo +1.95 clippy --locked --all-targets -- -D warnings
      - name: Test
        run: cargo +1.95 test --locked
      - name: Test with zsh as the agents' shell
        if: runner.os == 'macOS'
        env:
          GIT_LEASE_TEST_SHELL: zsh
        run: cargo +1.95 test --locked --test all
