export GOTOOLCHAIN := auto
export GOEXPERIMENT := simd

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X main.version=$(VERSION)
DATA ?= ../shared/data
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DISTFLAGS ?= -trimpath
FUZZTIME ?= 1m

.PHONY: build run test fuzz lint bench bench-quality bench-prefix bench-session bench-features stress dist

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/reprise ./cmd/reprise

run: build
	bin/reprise $(ARGS)

test:
	go test $(TESTFLAGS) ./...

# A failing input is saved under testdata/fuzz, where `make test` finds it.
fuzz:
	git grep -E --only-matching '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file declaration; do \
		go test -run '^$$' -fuzz "^$${declaration#func }\$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; \
	done

lint:
	go vet ./...
	golangci-lint run

bench: build
	CGO_ENABLED=0 go run ./bench/speed $(ARGS)

bench-quality: build
	CGO_ENABLED=0 go run ./bench/quality -data $(DATA) $(ARGS)

bench-prefix: build
	CGO_ENABLED=0 go run ./bench/prefix -data $(DATA) $(ARGS)

bench-session:
	CGO_ENABLED=0 go run ./bench/session -data $(DATA) $(ARGS)

bench-features: build
	CGO_ENABLED=0 go run ./bench/features -data $(DATA) $(ARGS)

# A miss in the first part does not keep the second from running.
stress: build
	CGO_ENABLED=0 go run ./bench/stress $(ARGS); status=$$?; \
	CGO_ENABLED=0 go run ./bench/index -data $(DATA) $(INDEX_ARGS) && exit $$status

dist:
	VERSION='$(VERSION)' LDFLAGS='-s -w $(LDFLAGS)' BUILDFLAGS='$(DISTFLAGS)' deploy/dist $(PLATFORMS)
