export GOTOOLCHAIN := auto
export GOEXPERIMENT := simd

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
DATA ?= ../shared/data

.PHONY: build run test lint bench bench-quality bench-prefix stress

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/reprise ./cmd/reprise

run: build
	bin/reprise $(ARGS)

test:
	go test $(TESTFLAGS) ./...

lint:
	go vet ./...
	golangci-lint run

bench: build
	CGO_ENABLED=0 go run ./bench/speed $(ARGS)

bench-quality: build
	CGO_ENABLED=0 go run ./bench/quality -data $(DATA) $(ARGS)

bench-prefix: build
	CGO_ENABLED=0 go run ./bench/prefix -data $(DATA) $(ARGS)

stress: build
	CGO_ENABLED=0 go run ./bench/stress $(ARGS)
