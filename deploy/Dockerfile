# From the repository's root: docker build --file deploy/Dockerfile --tag reprise .
FROM --platform=$BUILDPLATFORM golang:1.27.3 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH GOFLAGS=-trimpath make build VERSION="$VERSION" \
    && mkdir -p /volumes/data /volumes/models

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /src/bin/reprise /usr/local/bin/reprise
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /volumes/ /
ENV REPRISE_LISTEN=:8080 REPRISE_ADMIN_LISTEN=:8081 REPRISE_DATA_DIR=/data REPRISE_MODEL_DIR=/models
VOLUME ["/data", "/models"]
USER 65532:65532
EXPOSE 8080 8081
ENTRYPOINT ["/usr/local/bin/reprise"]
