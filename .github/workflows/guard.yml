name: Guard

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: guard-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: ["20.19", "22.12", "lts/*", "current"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: bash .ci/run
      - name: Upload the shrunk traces
        if: failure()
        uses: ./.github/actions/upload-traces
        with:
          name: node-${{ strategy.job-index }}

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      - run: npm test
      - run: npm run test:embedding

  alpine:
    runs-on: ubuntu-latest
    container: node:lts-alpine
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: npm ci
      - run: npm run test:embedding

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: ["20.19", "current"]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
        with:
          node: ${{ matrix.node }}
      - run: npm run test:package
      - run: npm run test:embedding

  viewer:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      # Ubuntu's AppArmor rules let Chrome have its sandbox, but not the runner's Chromium.
      - run: CHROMIUM="$(command -v google-chrome)" npm run test:viewer

  relay:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      - run: sudo apt-get update && sudo apt-get install -y rabbitmq-server
      - run: npm run test:relay
