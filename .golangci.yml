version: "2"

run:
  build-tags: [openstack, kubernetes, etcd, parity, browser, promtool, faults, tempest, install]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - fatcontext
    - makezero
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # The quick fixes are matters of taste. The rest are off by default.
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
