format: jb-book
root: book/index
parts:
  - caption: Start
    chapters:
      - file: book/running
      - file: book/networks
  - caption: Single-view methods
    chapters:
      - file: book/snf
      - file: book/nagfs
      - file: book/sm_netfusion
  - caption: Multi-view methods
    chapters:
      - file: book/sca
      - file: book/netnorm
      - file: book/mvcfnet
      - file: book/cmginet
      - file: book/dgn
      - file: book/baselines
  - caption: The comparison
    chapters:
      - file: book/datasets
      - file: book/parameters
      - file: book/templates
      - file: book/centeredness
      - file: book/biomarkers
      - file: book/node_topology
      - file: book/global_topology
      - file: book/distances
  - caption: What holds
    chapters:
      - file: book/replay
      - file: book/planted
      - file: book/uncertainty
      - file: book/verdicts
  - caption: Beyond the survey
    chapters:
      - file: book/functional
      - file: book/structural
      - file: book/fusing
      - file: book/later_methods
      - file: book/reliability
      - file: book/prediction
      - file: book/uses
      - file: book/advice
  - caption: Use it
    chapters:
      - file: book/own_cohort
      - file: book/covariates
      - file: book/group_tests
      - file: book/new_people
      - file: book/adding_a_method
      - file: book/teaching
      - file: book/designs
      - file: book/exhibits
      - file: book/template_files
      - file: book/api
      - file: book/glossary
      - file: book/credits
      - file: book/references
