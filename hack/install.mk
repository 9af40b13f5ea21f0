# Each script names, at its top, the variables that it reads.
.PHONY: certs manifests image dist deploy undeploy

certs: ## Make or renew a CA and a serving certificate in certs/
	go run . certs --out certs

manifests: ## Write deploy/ again, for the starter policy
	go run . manifests --register manifests --out deploy
	cp internal/policy/starter.yaml deploy/chart/files/

image: ## Build an image without Docker: [IMAGE=usher:dev] [PUSH=1] [ARCHES="amd64 arm64"] [MAIN=.]
	hack/image.sh

dist: ## Build archives for Linux, macOS and Windows in dist/: [VERSION=] [PLATFORMS=linux/amd64]
	hack/dist.sh

deploy: ## Install, and register the webhooks once ready: IMAGE= [POLICY=] [NAMESPACE=] [CERTS=] [MANIFEST_FLAGS=]
	hack/deploy.sh up

undeploy: ## Remove the install and its namespace: [NAMESPACE=] [CERTS=] [MANIFEST_FLAGS=]
	hack/deploy.sh down
