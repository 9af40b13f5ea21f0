# Only Go and make are needed for build, run, test and fuzz. The other targets take
# their tools from PATH, or install them with hack/tools.sh.
.DEFAULT_GOAL := help
.PHONY: help build run test race golden lint apidiff e2e e2e-oldest fuzz bench soak clean

CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kubectl
OLDEST_KUBERNETES := 1.30.3

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/usher
	CGO_ENABLED=0 go build -trimpath -o bin/usher .

run: build ## Serve the starter policy on loopback, and print a curl line: [ARGS=]
	@exec bin/usher serve $(ARGS)

test: ## Run the tests that need only Go
	go test ./...
	cd internal/schematest && go test ./...

race: ## Run the same tests under the race detector
	go test -race ./...

golden: ## Write testdata/responses again from what the server answers now
	go test . -run TestGoldenResponses -update

lint: ## Run gofmt, go vet and golangci-lint on every module
	@PATH=$$(hack/tools.sh golangci-lint) && hack/lint.sh

apidiff: ## Hold the exported Go API to that of the first release
	cd hack/apidiff && go test -count=1 .

e2e: ## Test against a real control plane on loopback: [RUN=pattern]
	@PATH=$$(hack/tools.sh $(CONTROL_PLANE) crane helm) && \
		go test -tags e2e -count=1 -p 1 -timeout 45m -run '$(RUN)' ./internal/e2e/...

e2e-oldest: ## Test admission against the oldest Kubernetes that is supported: [RUN=pattern]
	@PATH=$$(hack/tools.sh kubernetes=$(OLDEST_KUBERNETES) $(CONTROL_PLANE)) && kube-apiserver --version && \
		go test -tags e2e -count=1 -timeout 20m -run '$(RUN)' ./internal/e2e/admission

fuzz: ## Run every fuzz target: [FUZZTIME=1m] each
	hack/fuzz.sh

bench: ## Compare CPU, latency and memory with controller-runtime and OPA: [ARGS=]
	@PATH=$$(hack/tools.sh opa) && cd internal/bench && go run . $(ARGS)

soak: ## Send a million mixed reviews, and check replies and memory
	cd internal/bench && go run . -soak 1000000

clean: ## Remove what the other targets built
	rm -rf bin dist

include hack/install.mk
