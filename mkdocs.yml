site_name: gwl-lab
site_description: What a geometric GNN can and cannot tell apart, and what that costs you
site_dir: build/manual
use_directory_urls: false  # so that the pages open from disk
theme:
  name: readthedocs
  highlightjs: false  # which it would load from the web
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - Tutorials:
      - first_potential.md
      - first_network.md
  - Data and fits:
      - scan.md
      - advice.md
      - fitting.md
      - potentials.md
      - files.md
      - labels.md
  - Networks:
      - models.md
      - audit.md
      - search.md
      - training.md
      - tables.md
      - suite.md
  - Background:
      - oracle.md
      - order.md
      - methods.md
      - results.md
      - benchmarks.md
  - Reference:
      - glossary.md
      - api.md
      - reports.md
      - development.md
