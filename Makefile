# The Kubernetes release of the local control plane: 1.30, 1.32, 1.33, 1.34 or a full version.
K8S_VERSION ?= 1.34
# A folder of third-party definitions and charts. With it, the tests on that data run too.
CORPUS ?=
# How many faults `make soak` injects.
FAULTS ?= 200
# The loopback port of the registry that `make run` pushes the example charts to.
REGISTRY_PORT ?= 5050

CARGO ?= cargo
export CARGO CORPUS REGISTRY_PORT

CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kubectl helm
INSTALL := hack/install-tools.sh $(K8S_VERSION)

.PHONY: help tools flux run test lint image dist bench soak

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/\1\t\2/p' Makefile

tools: ## Install the control plane's programs into .tools/
	@$(INSTALL) $(CONTROL_PLANE)

flux: tools ## Compile Flux and kwok into .tools/; run and test do so by themselves
	@hack/install-flux.sh

run: tools ## Start a local cluster with the server, Flux and the examples; ARGS are flags for the server
	@$(INSTALL) docker-registry || echo "going on without a registry" >&2
	$(CARGO) build --locked --workspace --bins
	@"$${CARGO_TARGET_DIR:-target}/debug/local-cluster" $(ARGS)

test: tools ## Run every test; ARGS go to cargo test, as in ARGS='--test chart'
	@$(INSTALL) docker-registry lua
	@hack/test.sh $(ARGS) $(if $(CORPUS),-- --include-ignored)

lint: ## Run rustfmt's check, clippy and shellcheck
	@$(INSTALL) shellcheck
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	PATH="$$PATH:$$KUBEBUILDER_ASSETS:.tools/bin" shellcheck hack/*.sh .ci/run

image: ## Build the server's image as an OCI archive, without Docker
	$(CARGO) build --locked --release --bin apps-apiserver
	hack/image.sh "$${CARGO_TARGET_DIR:-target}/release/apps-apiserver" dist/image.tar

dist: ## Pack the programs, the image and the chart into dist/
	@$(INSTALL) helm
	$(CARGO) build --locked --release
	hack/dist.sh "$${CARGO_TARGET_DIR:-target}/release" dist

bench: flux ## Measure the server against a native CRD
	@$(CARGO) build --locked --release --workspace --bin apps-apiserver --bin kubectl-app --bin kubectl-appdef --bin bench
	@"$${CARGO_TARGET_DIR:-target}/release/bench" $(ARGS)

soak: flux ## Run the two fault suites, one with Flux, with FAULTS faults each
	$(CARGO) build --locked --workspace --all-targets
	FAULTS=$(FAULTS) $(CARGO) test --locked --workspace --test faults --test flux_faults -- --nocapture
