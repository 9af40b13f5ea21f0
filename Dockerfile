# docker buildx build --platform linux/amd64,linux/arm64 --tag IMAGE .
# "make image" builds the same without a Docker engine; keep the two in step.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG MAIN=.
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/usher/usher/internal/command.version=$VERSION" -o /webhook $MAIN

FROM scratch
# For a handler that calls an HTTPS service. The server itself trusts only its cluster's CA.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /webhook /webhook
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/webhook"]
