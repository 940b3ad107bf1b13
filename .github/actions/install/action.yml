name: Install
description: Installs Node and the dependencies.

inputs:
  node:
    description: The version of Node. The default is the oldest that is supported.
    default: "20.19"

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: ${{ inputs.node }}
        cache: npm
    - run: npm ci
      shell: bash
