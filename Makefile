# RACE=1 turns the race detector on. TESTFLAGS goes to go test: TESTFLAGS='-run Group -v'.
GO ?= go
GOTEST = $(if $(RACE),env CGO_ENABLED=1 GORACE=atexit_sleep_ms=0) $(GO) test $(if $(RACE),-race)

# devstack is a link to a directory, which awk cannot read.
FILES = git ls-files --cached --others --exclude-standard ':!devstack'
PYTHON_FILES = $(shell $(FILES) | xargs -r awk 'FILENAME ~ /\.py$$/ || /^#!.*python/ {print FILENAME} {nextfile}')
PYTHON_TESTS = $(shell $(FILES) '*/test_*.py' '*_test.py')
SHELL_FILES = $(shell $(FILES) | xargs -r awk '/^#!.*[ \/](ba)?sh$$|^# shellcheck shell=/ {print FILENAME} {nextfile}')

.PHONY: build run test test-openstack test-parity lint lint-go lint-python lint-shell

VERSION ?= $(shell packaging/version)
STAMP = -X github.com/berth/berth/cmd/berth/app.stampedVersion=$(VERSION)

build:
	$(GO) build -ldflags '$(STAMP)' -o bin/berth ./cmd/berth

# Static archives, Debian packages and their checksums, in dist/. Needs GNU tar and dpkg-deb.
.PHONY: dist test-install test-readme
ARCHES ?= amd64 arm64
dist: build
	GO='$(GO)' STAMP='$(STAMP)' packaging/dist '$(VERSION)' $(ARCHES)

# As root, on a machine without Berth: installs the .deb, and purges it. Needs systemd-analyze.
test-install: dist
	$(GOTEST) -tags install -count=1 -timeout 30m -skip Readme $(TESTFLAGS) ./test/install

# Runs the commands of the README and of getting started. Needs curl.
test-readme: build
	$(GOTEST) -tags install -count=1 -run Readme $(TESTFLAGS) ./test/install

# Serve the built-in demo cloud, even in a shell that has sourced an openrc file.
run: build
	OS_CLOUD= OS_AUTH_URL= bin/berth serve

# Needs only Go.
test:
	$(GOTEST) $(TESTFLAGS) ./...

# Holds this tree to the names and stored formats of the release (test/compat/README.md).
.PHONY: check-api
RELEASED_FORMATS = OfFormat1|AStoredRolloutResumes|RecordsOfVersion1|AStoredRecordStillReads
check-api:
	test/compat/apidiff
	$(GOTEST) -count=1 -run 'ReleasedName|$(RELEASED_FORMATS)' \
		./test/compat ./test/e2e ./internal/rollout ./internal/attach ./internal/boot/volumes

# Runs on the lab (test/lab/README.md), or on the cloud that BERTH_TEST_CLOUDS_YAML
# describes (test/openstack/README.md). CORE=1 is the short pass of test/openstack/core.txt.
# QUICK=1 leaves out the tests of test/openstack/long.txt.
test-openstack:
	$(if $(BERTH_TEST_CLOUDS_YAML),,test/lab/openstack with) \
		$(GOTEST) -tags openstack -count=1 -p 1 -timeout 30m \
		$(if $(CORE),-run '^($(shell paste -sd'|' test/openstack/core.txt))$$') \
		$(if $(QUICK),-skip '^($(shell paste -sd'|' test/openstack/long.txt))$$') $(TESTFLAGS) ./test/openstack/...

# Compares decisions and the reading of files with OpenStack's own code, in the release that LAB_RELEASE names.
PARITY_SEED ?= 1
test-parity:
	PARITY_SEED=$(PARITY_SEED) $(GOTEST) -tags parity -count=1 $(TESTFLAGS) ./test/parity/... ./test/configfiles

# Needs the program etcd (Debian: etcd-server). Runs the tests with Etcd in their name, wherever a file has the tag.
.PHONY: test-etcd test-faults fuzz
ETCD_PACKAGES = $(sort $(dir $(shell $(FILES) '*_test.go' | xargs grep -l '^//go:build etcd$$')))
test-etcd:
	$(GOTEST) -tags etcd -count=1 -run Etcd $(TESTFLAGS) $(addprefix ./,$(ETCD_PACKAGES))

# Kills, pauses and starves the real binary (test/faults/README.md). Needs etcd too.
test-faults:
	$(GOTEST) -tags faults -count=1 -timeout 30m $(TESTFLAGS) ./test/faults

# Runs every fuzz target for FUZZTIME. Minimizing a large input would use up that time.
FUZZTIME ?= 10s
fuzz:
	@$(FILES) '*_test.go' | xargs grep -Ho '^func Fuzz[[:alnum:]_]*' | { status=0; \
		while IFS=': ' read -r file _ name; do \
			echo "=== $$name in $$file"; \
			$(GO) test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x "./$${file%/*}" || status=1; \
		done; exit $$status; }

# The unit tests of both shims, on the Nova and Cinder that LAB_RELEASE names.
.PHONY: test-shim bench-cinder-shim
test-shim:
	test/shims/run etc/nova-shim
	test/shims/run etc/cinder-shim

# What the plug-in adds to the scheduling of a volume. Needs the lab to be installed, not up.
bench-cinder-shim: build
	test/shims/run etc/cinder-shim etc/cinder-shim/tests/bench.py bin/berth

# Not in CI; see test/openstack/README.md.
.PHONY: test-tempest
test-tempest:
	test/lab/openstack with $(GOTEST) -tags tempest -count=1 -timeout 1h -v ./test/tempest

# Not in CI; run them on an idle machine. docs/performance.md has the figures.
.PHONY: bench bench-binary bench-nova
BENCH = $(GO) test -run '^$$' -count=1 -timeout 30m
bench: bench-binary bench-nova

bench-binary:
	$(BENCH) -bench . -benchtime 3s ./test/bench
	$(BENCH) -bench . -benchtime 3x ./internal/planning

# Needs the lab's Zed to be installed.
bench-nova:
	LAB_RELEASE=zed $(BENCH) -tags parity -bench AgainstNova -benchtime 2000x ./test/parity/nova

# Berth beside nova-scheduler, on the lab. Takes about 30 minutes; RUNS='nova:1000 berth:1000' picks some.
.PHONY: bench-scheduler
bench-scheduler: build
	test/lab/openstack with test/bench/scheduler $(RUNS)

# A disk by itself and behind a network block protocol. Takes 2 minutes; needs fio and qemu-nbd.
.PHONY: bench-locality
bench-locality:
	test/bench/locality

# The table of docs/simulation.md, from the trace in TRACE. Takes about 4 minutes.
.PHONY: bench-packing
bench-packing: build
	test/bench/packing bin/berth '$(TRACE)'

# The figures of docs/attachments.md. Takes about 6 minutes, so CI leaves it out.
.PHONY: bench-attach
bench-attach:
	$(if $(BERTH_TEST_CLOUDS_YAML),,test/lab/openstack with) \
		$(GO) test -tags openstack -run '^$$' -bench . -benchtime 1x -timeout 30m $(TESTFLAGS) ./test/openstack/attach

# Installs a control plane with micromamba (test/kubernetes/README.md). CI leaves the benchmarks out.
.PHONY: test-kubernetes bench-kubernetes
test-kubernetes:
	test/lab/kubernetes with $(GOTEST) -tags kubernetes -count=1 -p 1 -timeout 20m -v $(TESTFLAGS) ./test/kubernetes/...

bench-kubernetes:
	$(BENCH) -bench . ./api/extender
	GOMEMLIMIT=900MiB $(BENCH) -bench . ./hoststate/kubernetes

# The web page, in Debian's chromium and chromium-driver; the second on the lab.
.PHONY: test-browser test-browser-openstack test-browser-kubernetes test-alerts
test-browser:
	$(GOTEST) -tags browser -count=1 $(TESTFLAGS) ./test/browser

test-browser-openstack:
	$(if $(BERTH_TEST_CLOUDS_YAML),,test/lab/openstack with) \
		$(GOTEST) -tags browser,openstack -count=1 -run OpenStack $(TESTFLAGS) ./test/browser

test-browser-kubernetes:
	test/lab/kubernetes with $(GOTEST) -tags browser,kubernetes -count=1 -run Kubernetes $(TESTFLAGS) ./test/browser

# Needs promtool (Debian: prometheus).
test-alerts:
	$(GOTEST) -tags promtool -count=1 -run Promtool $(TESTFLAGS) ./test/monitoring

lint: lint-go lint-python lint-shell

# A cache for each checkout: with -trimpath a shared one returns findings under another checkout's paths,
# where their nolint comments cannot be read.
lint-go:
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache golangci-lint run ./...
	$(GO) vet ./...

lint-python:
	ruff check --config .ci/ruff.toml $(PYTHON_FILES)
	mypy --config-file .ci/mypy.ini --scripts-are-modules $(filter-out $(PYTHON_TESTS),$(PYTHON_FILES))

lint-shell:
	shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)
