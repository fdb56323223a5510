# It needs no database, no AWS account and no secret.
name: check
on: pull_request
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci
      - name: The types are up to date
        run: npm run types && git diff --exit-code
      - run: npm test
      - name: What changes for each team
        shell: bash
        run: npx --no rowfan diff "$BASE" --markdown | tee "$GITHUB_STEP_SUMMARY"
