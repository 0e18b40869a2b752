# A spec reads the Python files that it imports, so a change to any of those runs all the specs.
- id: layout-check
  name: layout-check
  description: Prove the claims in .layout files. Builds the command on first use.
  entry: layout-check check
  language: python
  args: [.]
  files: \.(layout|py|ttgir|mlir)$
  pass_filenames: false
- id: layout-check-installed
  name: layout-check
  description: Prove the claims in .layout files, with the layout-check that is on PATH.
  entry: layout-check check
  language: system
  args: [.]
  files: \.(layout|py|ttgir|mlir)$
  pass_filenames: false
