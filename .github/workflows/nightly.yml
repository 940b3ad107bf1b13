name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      # The id of the run is new each night, and the same for every shard.
      - run: npm run fuzz -- --seed "$((GITHUB_RUN_ID % 2 ** 32))" --shard "$SHARD" --time 1800
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - if: failure()
        uses: ./.github/actions/upload-traces
        with:
          name: shard-${{ matrix.shard }}

  deep-check:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      - run: npm run check -- --deep
      - if: failure()
        uses: ./.github/actions/upload-traces
        with:
          name: deep-check

  planted-bugs:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/install
      - run: npm run mutants
