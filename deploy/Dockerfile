# One image holds all four commands. From the root of the checkout:
#   docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --tags --always) -t eegstream .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN --mount=type=cache,target=/go/pkg/mod go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/eegstream/eegstream/internal/cli.release=$VERSION" -o /out/bin/ ./cmd/... && \
    install -m 755 deploy/trainer-job /out/bin/ && \
    mkdir -p /out/lib/eegstream

# The commands are static. BusyBox is for trainer-job and for health checks.
FROM busybox:1.37-musl
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build /src/LICENSE /usr/share/doc/eegstream/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/lib/ /var/lib/
USER 65532:65532
WORKDIR /var/lib/eegstream
CMD ["eegctl", "--help"]
