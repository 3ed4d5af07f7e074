GOLANGCI_VERSION := 2.12.2
MODULE := github.com/decklog/decklog
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
STAMP := -X github.com/decklog/decklog/cli.version=$(VERSION)
# Without this tag kustomize links Go's plugin loader, which decklog does not use, and which adds a third to the binary.
# Every go command gets it, so that they share what is compiled.
TAG := kustomize_disable_go_plugin_support
BUILD := -tags $(TAG)
# `make lint` runs all of vet, and a test would run a part of it again, over every dependency.
TEST := test $(BUILD) -vet=off
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
# An archive's files belong to root, and not to whoever built it. GNU's tar and BSD's spell that differently.
TAR_AS_ROOT = $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0)
MANUAL := go run $(BUILD) ./cli/internal/manual

# The sandbox's programs come from conda-forge where micromamba is installed,
# and are built from source otherwise. CONTROL_PLANE=source forces the latter.
MICROMAMBA := $(shell command -v micromamba)
CONTROL_PLANE ?= $(if $(MICROMAMBA),conda,source)
CONTROL_PLANE_DIR := $(CURDIR)/.tools/control-plane-$(CONTROL_PLANE)
export DECKLOG_SANDBOX_BIN := $(CONTROL_PLANE_DIR)/bin

# The folder of the helm and helmfile that the benchmark runs beside decklog.
PEERS ?= $(CURDIR)/.tools/peers/bin

# The registry that tests and benchmarks push to. It goes beside the sandbox's programs.
REGISTRY := $(DECKLOG_SANDBOX_BIN)/docker-registry

# The two Helms that `make conformance` compares decklog with.
HELM3 := $(CURDIR)/.tools/helm-3.19.0/bin/helm
HELM4 := $(CURDIR)/.tools/helm-4.2.0/bin/helm

CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix
GOLANGCI_DIR := $(CURDIR)/.tools/golangci-lint-$(GOLANGCI_VERSION)
GOLANGCI := $(GOLANGCI_DIR)/bin/golangci-lint
COVERAGE := $(CURDIR)/.build/coverage
UNIT_JOBS = $(shell expr $$(getconf _NPROCESSORS_ONLN) + 2)
UNIT_PACKAGES = $(shell go list ./... | grep -v -e /cli/e2e -e /cli/conformance)
SHIPPED_PACKAGES = $(shell go list -deps ./cli/decklog | grep ^$(MODULE) | paste -sd, -)

.PHONY: build install dist docs image test unit e2e e2e-node coverage conformance conformance-quick crash upgrades vulncheck fuzz lint demo bench sandbox sandbox-air-gap control-plane clean

build:
	go build $(BUILD) -ldflags "$(STAMP)" -o .build/decklog ./cli/decklog

# It goes to $GOBIN, or else to $GOPATH/bin.
install:
	go install $(BUILD) -ldflags "$(STAMP)" ./cli/decklog

# For each platform: the bare binary, and an archive that adds man pages and completions, laid out like /usr/local.
dist:
	rm -rf .build/dist .build/archive
	$(MANUAL) -version $(VERSION) share .build/archive/share
	for platform in $(PLATFORMS); do \
		name=decklog-$(VERSION)-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build $(BUILD) -trimpath -ldflags "-s -w $(STAMP)" \
			-o .build/dist/$$name ./cli/decklog && \
		mkdir -p .build/archive/$$name/bin && \
		cp .build/dist/$$name .build/archive/$$name/bin/decklog && \
		cp -R .build/archive/share .build/archive/$$name && \
		tar $(TAR_AS_ROOT) -czf .build/dist/$$name.tar.gz -C .build/archive $$name || exit; \
	done
	rm -rf .build/archive
	cd .build/dist && $(SHA256SUM) decklog-* > SHA256SUMS

# The command reference is generated from the commands' help. A unit test fails if it is out of date.
docs:
	$(MANUAL) reference docs/reference/commands.md

# The daemon's image, as .build/image.tar.
IMAGE ?= decklog:$(VERSION)
ARCH ?= $(shell go env GOARCH)

image:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build $(BUILD) -trimpath -ldflags "-s -w $(STAMP)" -o .build/image/decklog ./cli/decklog
	go run $(BUILD) ./cli/internal/image -tag $(IMAGE) -arch $(ARCH) .build/image/decklog .build/image.tar

test: unit e2e

# Much of a test binary's time is waiting, such as the second that the race detector adds, so more run than there are cores.
unit:
	go $(TEST) -race -p $(UNIT_JOBS) $(UNIT_PACKAGES) $(UNIT_COVERAGE)
	go $(TEST) -run FlippedBit ./ledger

e2e: control-plane $(REGISTRY)
	go $(TEST) -count=1 -timeout 30m -parallel 10 ./cli/e2e $(E2E_FLAGS) $(E2E_COVERAGE)

# It starts a node of its own, unless NODE_KUBECONFIG names a cluster.
e2e-node:
	go mod download
	@$(if $(NODE_KUBECONFIG),NODE_KUBECONFIG=$(abspath $(NODE_KUBECONFIG)),cli/internal/sandbox/node/node.sh .tools/node) \
		go -C cli/e2e $(TEST) -count=1 -timeout 20m -parallel 16 -run '^TestNode' $(E2E_FLAGS)

# Runs all tests once, and prints the coverage of the unit tests and the binary's runs together.
coverage:
	rm -rf $(COVERAGE)
	mkdir -p $(COVERAGE)/unit $(COVERAGE)/e2e
	$(MAKE) test UNIT_COVERAGE='-cover -args -test.gocoverdir=$(COVERAGE)/unit' E2E_COVERAGE='-coverage $(COVERAGE)/e2e'
	go tool covdata percent -i $(COVERAGE)/unit,$(COVERAGE)/e2e -pkg $(SHIPPED_PACKAGES)
	go tool covdata textfmt -i $(COVERAGE)/unit,$(COVERAGE)/e2e -pkg $(SHIPPED_PACKAGES) -o $(COVERAGE)/profile.txt
	go tool cover -func $(COVERAGE)/profile.txt | tail -n 1

# Run from its own folder, a test shows what it prints even if it passes.
crash: control-plane $(REGISTRY)
	go -C cli/e2e $(TEST) -count=1 -timeout 3h -parallel 4 -run 'CrashEverywhere|OutlastsAServer|ThatWakes' -crash.sample 0 $(CRASH_FLAGS)

upgrades: control-plane
	go -C cli/e2e $(TEST) -count=1 -timeout 1h -parallel 4 -run GeneratedUpgrades -upgrade.cases 3040 $(UPGRADE_FLAGS)

conformance: build control-plane $(HELM3) $(HELM4)
	go -C cli/conformance $(TEST) -count=1 -timeout 1h -parallel 6 $(CONFORMANCE_FLAGS) \
		-decklog $(CURDIR)/.build/decklog -helm3 $(HELM3) -helm4 $(HELM4)

conformance-quick:
	$(MAKE) conformance CONFORMANCE_FLAGS=-short

vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@latest ./...

# Left to itself, Go spends up to a minute shrinking each new input.
FUZZ := go $(TEST) -run '^$$' -fuzztime $(or $(FUZZ_TIME),1m) -fuzzminimizetime 10x -fuzz

fuzz:
	$(FUZZ) FuzzDefinition ./daemon/internal/source
	$(FUZZ) FuzzDecodeAgreesWithTheStandardLibrary ./events
	$(FUZZ) FuzzTokens ./daemon/scope
	$(FUZZ) FuzzRead ./daemon/internal/source/archive
	$(FUZZ) FuzzFinder ./daemon/internal/redact

# The linter caches a finding with its file's path, so in a shared cache one checkout gets the findings of another.
lint: $(GOLANGCI)
	GOLANGCI_LINT_CACHE=$(CURDIR)/.build/lint-cache $(GOLANGCI) run --build-tags $(TAG)
	go vet $(BUILD) ./...

demo: build control-plane
	go run $(BUILD) ./cli/internal/sandbox/demo .build/decklog docs/examples

bench: build control-plane $(REGISTRY) $(PEERS)/helmfile
	go run $(BUILD) ./cli/internal/sandbox/bench -peers $(PEERS) $(BENCH_FLAGS) .build/decklog

sandbox: build control-plane
	go build $(BUILD) -o .build/sandbox ./cli/internal/sandbox/up
	@.build/sandbox $(SANDBOX_FLAGS)

# The sandbox with a registry and two built packages, for docs/guides/air-gap.md.
sandbox-air-gap: $(REGISTRY)
	$(MAKE) sandbox SANDBOX_FLAGS=-air-gap

control-plane: $(CONTROL_PLANE_DIR)/.complete

clean:
	rm -rf .build .tools

$(GOLANGCI):
ifdef MICROMAMBA
	$(CONDA_CREATE) $(GOLANGCI_DIR) golangci-lint=$(GOLANGCI_VERSION)
else
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
endif

$(REGISTRY): $(CONTROL_PLANE_DIR)/.complete
	cli/internal/sandbox/install-registry.sh $@

$(CURDIR)/.tools/peers/bin/helmfile:
	$(CONDA_CREATE) $(CURDIR)/.tools/peers kubernetes-helm=4.2.0 helmfile=1.5.2

$(CURDIR)/.tools/helm-%/bin/helm:
	$(CONDA_CREATE) $(CURDIR)/.tools/helm-$* kubernetes-helm=$*

$(CURDIR)/.tools/control-plane-conda/.complete:
	rm -rf $(@D)
	$(CONDA_CREATE) $(@D) kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
	touch $@

# Charts check the server's version, which a plain `go build` leaves at v0.0.0.
KUBE_VERSION_FLAGS := $(foreach v,gitVersion=v1.37.2 gitMajor=1 gitMinor=37,-X k8s.io/component-base/version.$(v))

$(CURDIR)/.tools/control-plane-source/.complete: cli/internal/sandbox/controlplane/go.mod
	@echo "Building the control plane from source: about 10 minutes on 2 cores, once."
	go -C $(<D) build -ldflags "$(KUBE_VERSION_FLAGS)" -o $(@D)/bin/ \
		k8s.io/kubernetes/cmd/kube-apiserver k8s.io/kubernetes/cmd/kube-controller-manager k8s.io/kubernetes/cmd/kubectl
	go -C $(<D) build -o $(@D)/bin/etcd go.etcd.io/etcd/server/v3
	touch $@
