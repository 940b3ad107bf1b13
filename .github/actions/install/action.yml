name: Install
description: Installs the oldest supported Node, and the dependencies.

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: "20.19"
        cache: npm
    - run: npm ci
      shell: bash
