# Only Go and make are needed for build, run, test and fuzz. The other targets take
# their tools from PATH, or install them with hack/tools.sh.
.DEFAULT_GOAL := help
.PHONY: help build importer run test race golden lint e2e e2e-oldest e2e-node e2e-cluster fuzz bench soak clean

CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kubectl
OLDEST_KUBERNETES := 1.30.3

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/usher
	CGO_ENABLED=0 go build -trimpath -o bin/usher .

importer: ## Build bin/usher-import
	cd importer && CGO_ENABLED=0 go build -trimpath -o ../bin/usher-import .

run: build ## Serve the starter policy on loopback, and print a curl line: [ARGS=]
	@exec bin/usher serve $(ARGS)

test: ## Run the tests that need only Go
	go test ./...
	cd importer && go test ./...
	cd internal/schematest && go test ./...
	cd internal/latest && go test -count=1 ./...

# Neither these folders nor their tests run two goroutines. The tests of serve, check and admission run their code from many.
race: ## Run the tests of concurrent code under the race detector
	go test -race $$(go list ./... | grep -Ev '/internal/(policy|kube|engine)(/|$$)')

golden: ## Write testdata/responses again from what the server answers now
	go test . -run TestGoldenResponses -update

lint: ## Run gofmt, go vet and golangci-lint on every module
	@PATH=$$(hack/tools.sh golangci-lint) && hack/lint.sh

e2e: ## Test against a real control plane on loopback: [RUN=pattern]
	@PATH=$$(hack/tools.sh $(CONTROL_PLANE) crane helm promtool) && \
		go test -tags e2e -count=1 -p 1 -timeout 45m -run '$(RUN)' $$(go list -tags e2e ./internal/e2e/... | grep -v '/node$$') && \
		go test -C importer -tags e2e -count=1 -run '$(RUN)' ./internal/cel/e2e && \
		cd internal/bench && go test -tags e2e -count=1 -run '$(RUN)' ./kubebuildertest

e2e-oldest: ## Test admission against the oldest Kubernetes that is supported: [RUN=pattern]
	@PATH=$$(hack/tools.sh kubernetes=$(OLDEST_KUBERNETES) $(CONTROL_PLANE) helm) && kube-apiserver --version && \
		go test -tags e2e -count=1 -timeout 20m -run '$(RUN)' ./internal/e2e/admission

# The node has no route out, so all that the tests need is fetched first.
e2e-node: ## Build the image, and test it on a throwaway node, as root: [RUN=pattern]
	IMAGE=usher:dev PUSH=0 ARCHES= MAIN=. OUT=dist hack/image.sh
	go mod download
	@PATH=$$(hack/tools.sh $(CONTROL_PLANE) kube-scheduler kubelet kube-proxy helm) && \
		hack/node/run.sh dist/image-$$(go env GOARCH).tar $(MAKE) e2e-cluster CONTEXT=node IMAGE=usher:dev

e2e-cluster: ## Test an image in a cluster that has it: CONTEXT= [IMAGE=usher:dev] [RUN=pattern]
	$(if $(and $(CONTEXT),$(filter command line,$(origin CONTEXT))),,$(error name the cluster, as in: make e2e-cluster CONTEXT=kind-kind))
	@PATH=$$(hack/tools.sh kubectl helm) && USHER_TEST_CONTEXT='$(CONTEXT)' USHER_TEST_IMAGE='$(IMAGE)' \
		go test -tags e2e -count=1 -parallel 3 -timeout 20m -v -run '$(RUN)' ./internal/e2e/node

fuzz: ## Run every fuzz target: [FUZZTIME=1m] each
	hack/fuzz.sh

bench: ## Compare CPU, latency and memory with controller-runtime and OPA: [ARGS=]
	@PATH=$$(hack/tools.sh opa) && cd internal/bench && go run . $(ARGS)

soak: ## Send a million mixed reviews, and check replies and memory
	cd internal/bench && go run . -soak 1000000

clean: ## Remove what the other targets built
	rm -rf bin dist

include hack/install.mk
