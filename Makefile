export GOTOOLCHAIN := auto
export GOEXPERIMENT := simd
# gRPC's tracing pages use html/template, with which the linker keeps every
# exported method of every library.
export GOFLAGS += -tags=grpcnotrace
# Tests reuse the packages that the build compiled. Only the race detector needs cgo.
export CGO_ENABLED := $(if $(findstring -race,$(TESTFLAGS)),1,0)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.version=$(VERSION)
DATA ?= $(wildcard ../shared/data)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
DISTFLAGS ?= -trimpath
FUZZTIME ?= 1m
TRAIN_CACHE ?= $(HOME)/.cache/reprise-train
TRAIN_PYTHON ?= $(TRAIN_CACHE)/venv/bin/python
PRICES_TABLE ?= https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json
PEER ?= $(HOME)/.cache/reprise-peer

.PHONY: build run test fuzz lint bench bench-peer bench-quality bench-prefix stress prices train dist

build:
	go build -ldflags '$(LDFLAGS)' -o bin/reprise ./cmd/reprise

run: build
	bin/reprise $(ARGS)

# The slowest package starts first, so that the others run beside it.
test:
	go test $(TESTFLAGS) ./proxy ./...

# A failing input is saved under testdata/fuzz, where `make test` finds it.
fuzz:
	git grep -E --only-matching '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file declaration; do \
		go test -run '^$$' -fuzz "^$${declaration#func }\$$" -fuzztime $(FUZZTIME) "./$${file%/*}" || exit; \
	done

lint:
	go vet ./...
	golangci-lint run
	shellcheck examples/*.sh

bench: build
	go run ./bench/speed -data '$(DATA)' $(ARGS)

bench-peer: build
	python3 -m venv '$(PEER)'
	'$(PEER)/bin/pip' install --quiet -r bench/speed/requirements.txt
	go run ./bench/speed -data '$(DATA)' -gptcache '$(PEER)/bin/python' -only semantic $(ARGS)

bench-quality: build
	go run ./bench/quality -data '$(DATA)' $(ARGS)

bench-prefix: build
	go run ./bench/quality -data '$(DATA)' $(if $(findstring -only,$(ARGS)),,-only prefix) $(ARGS)

stress: build
	go run ./bench/stress $(ARGS)

# PRICES_TABLE may be a file:// URL.
prices:
	curl --fail --silent --show-error --location '$(PRICES_TABLE)' | go run ./llm/models/refresh >llm/models/models.json.new
	mv llm/models/models.json.new llm/models/models.json

# Rebuilds all that matching has learned; see train/README.md.
train: $(TRAIN_PYTHON)
	CGO_ENABLED=0 go run ./train/languages
	'$(TRAIN_PYTHON)' train/verifier.py english --cache '$(TRAIN_CACHE)'
	'$(TRAIN_PYTHON)' train/verifier.py multilingual --cache '$(TRAIN_CACHE)'
	'$(TRAIN_PYTHON)' train/examples.py --data '$(DATA)' --cache '$(TRAIN_CACHE)'
	go run ./train/fit -data '$(DATA)' -cache '$(TRAIN_CACHE)'

$(TRAIN_CACHE)/venv/bin/python: train/requirements.txt
	python3 -m venv '$(TRAIN_CACHE)/venv'
	'$@' -m pip install --quiet -r $< || { rm -r '$(TRAIN_CACHE)/venv'; exit 1; }

dist:
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' BUILDFLAGS='$(DISTFLAGS)' deploy/dist $(PLATFORMS)
