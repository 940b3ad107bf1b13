name: Upload traces
description: Uploads the traces that this job has added to traces/.

inputs:
  name:
    description: Tells this job's artifact from the others.
    required: true

runs:
  using: composite
  steps:
    - run: |
        mkdir -p reports/found
        git ls-files -z --others traces | xargs -0 -r cp -t reports/found
      shell: bash
    - uses: actions/upload-artifact@v6
      with:
        name: traces-${{ inputs.name }}
        path: reports/found
        if-no-files-found: ignore
