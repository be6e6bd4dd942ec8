version: "2"

run:
  build-tags: [openstack, kubernetes, etcd, parity, browser, promtool, faults, tempest, install]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    # The layers of docs/architecture.md.
    depguard:
      rules:
        support:
          files: ["**/internal/support/**", "**/internal/config/**", "**/internal/openstack/**", "**/internal/store/**", "!**/novaobject/**", "!**/openstack/placement/**", "!**/openstack/segments/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/internal/support
            - github.com/berth/berth/internal/config/oslo
            - github.com/berth/berth/internal/store$
        novaobject:
          files: ["**/internal/openstack/novaobject/**", "**/internal/openstack/placement/**", "**/internal/openstack/segments/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/hoststate$
            - github.com/berth/berth/internal/openstack
            - github.com/berth/berth/internal/support
        hoststate:
          files: ["**/hoststate/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/hoststate$
            - github.com/berth/berth/internal/match/imageprops
            - github.com/berth/berth/internal/openstack
            - github.com/berth/berth/internal/support
        plugins:
          files: ["**/filters/**", "**/weighers/**", "**/internal/match/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/hoststate$
            - github.com/berth/berth/internal/match
        scheduler:
          files: ["**/internal/scheduler/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/filters
            - github.com/berth/berth/hoststate
            - github.com/berth/berth/weighers
            - github.com/berth/berth/internal/config
            - github.com/berth/berth/internal/match
            - github.com/berth/berth/internal/scheduler
            - github.com/berth/berth/internal/store
            - github.com/berth/berth/internal/support
        decide:
          files: ["**/internal/scheduler/decide/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/berth/berth/, desc: it is in a higher layer}]
          allow:
            - github.com/berth/berth/filters
            - github.com/berth/berth/hoststate$
            - github.com/berth/berth/weighers
            - github.com/berth/berth/internal/match
            - github.com/berth/berth/internal/support/texts
        features:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/berth/berth/api, desc: front doors call features}
            - {pkg: github.com/berth/berth/internal/cli, desc: it is wiring}
            - {pkg: github.com/berth/berth/internal/server, desc: it is wiring}
        product:
          files: ["!**/test/**", "!$test"]
          deny:
            - {pkg: encoding/json, desc: use github.com/go-json-experiment/json or its v1}
            - {pkg: github.com/berth/berth/test, desc: fakes never ship}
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
