# Hooks for pre-commit, which run the `portcullis` on the PATH: see docs/guides/pipelines.md.
# Each reads all that its `args` name, since a changed policy can deny a manifest that did not change.
- id: portcullis-test
  name: Review manifests against policies
  entry: portcullis test --output=text --ignore=.*
  args: [.]
  language: system
  pass_filenames: false
  always_run: true

- id: portcullis-lint
  name: Find policies that cannot work
  entry: portcullis lint --ignore=.*
  args: [.]
  language: system
  pass_filenames: false
  always_run: true

- id: portcullis-verify
  name: Run the policies' Suites
  entry: portcullis verify
  args: [./...]
  language: system
  pass_filenames: false
  always_run: true
