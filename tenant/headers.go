package tenant

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// headerKind says what a request header's value decides.
type headerKind int

const (
	separating headerKind = iota // which answers the request shares; any unknown header
	credential                   // the tenant
	harmless                     // nothing
)

// harmlessHeaders name no caller and change no answer. A name that is missing
// here costs hits, and never makes one wrong.
var harmlessHeaders = canonicalSet(`
	accept accept-charset accept-encoding accept-language cache-control connection content-length content-type
	date expect host keep-alive pragma proxy-connection te trailer transfer-encoding upgrade http2-settings

	origin referer dnt priority save-data upgrade-insecure-requests x-requested-with postman-token

	user-agent http-referer x-title x-app originator anthropic-dangerous-direct-browser-access x-goog-api-client
	amz-sdk-invocation-id amz-sdk-request x-amz-date x-ms-date x-ms-return-client-request-id x-retry-count
	x-claude-code-session-id x-claude-code-agent-id x-codex-turn-metadata x-codex-window-id x-codex-installation-id

	baggage b3 newrelic x-newrelic-id x-newrelic-transaction request-context
	grpc-trace-bin x-ot-span-context x-dynatrace sw8 x-portkey-span-name

	via forwarded x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-prefix x-forwarded-proto
	x-forwarded-scheme x-forwarded-server x-forwarded-ssl x-forwarded-path x-original-forwarded-for x-scheme
	x-real-ip x-client-ip true-client-ip x-request-start x-queue-start cdn-loop cf-connecting-ip cf-ipcountry
	cf-ray cf-visitor fastly-client-ip fly-client-ip fly-forwarded-port fly-forwarded-proto fly-forwarded-ssl
	fly-region x-amz-cf-id x-azure-ref x-azure-clientip x-azure-socketip x-arr-log-id x-vercel-id
	x-envoy-attempt-count x-envoy-decorator-operation x-envoy-expected-rq-timeout-ms x-envoy-external-address
	x-envoy-internal x-envoy-original-path x-envoy-peer-metadata x-envoy-peer-metadata-id`)

var (
	// codexHeaders number the runs of Codex, which names itself in Originator.
	// From another client they may name a person.
	codexHeaders = canonicalSet("session_id session-id conversation_id thread_id thread-id")
	// perRequestEndings mark a trace, CSRF or idempotency value under any
	// vendor's prefix, also one that looks like a credential's, as Portkey's.
	perRequestEndings = strings.Fields(`trace-id traceid span-id spanid request-id requestid correlation-id correlationid
		-trace traceparent tracestate trace-context litellm-call-id
		csrf csrf-token csrftoken csrf-protection xsrf xsrf-token xsrftoken forgery-token forgerytoken requestverificationtoken
		idempotency-key idempotencykey idempotency-token idempotency-id idempotence-key user-agent`)
	harmlessPrefixes = strings.Fields("x-stainless- sec- x-b3- x-datadog- x-instana- ot-tracer- access-control-request-")
	// credentialParts are part of stored tenant ids, so the list must not change.
	credentialParts = strings.Fields("auth key token secret cookie credential organization project workspace")
)

func canonicalSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[http.CanonicalHeaderKey(name)] = true
	}
	return set
}

func (d *Directory) classify(name string, header http.Header) headerKind {
	if harmlessHeaders[name] || strings.HasPrefix(name, "Reprise-") {
		return harmless
	}
	if codexHeaders[name] && strings.HasPrefix(strings.ToLower(header.Get("Originator")), "codex") {
		return harmless
	}
	lower := strings.ToLower(name)
	switch {
	case anyOf(lower, strings.HasSuffix, perRequestEndings), d.ignored.has(lower):
		return harmless
	case MayBeCredential(lower):
		return credential
	case anyOf(lower, strings.HasPrefix, harmlessPrefixes):
		return harmless
	}
	return separating
}

func anyOf(s string, has func(s, part string) bool, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return has(s, part) })
}

// MayBeCredential judges the name of a header or a query parameter. It errs
// towards yes, which only separates callers who could have shared.
func MayBeCredential(name string) bool {
	name = strings.ToLower(name)
	return name != "idempotency-key" && !strings.HasPrefix(name, "reprise-") && !strings.HasPrefix(name, "sec-websocket-") &&
		anyOf(name, strings.Contains, credentialParts)
}

// IgnoredHeaders are headers that an operator knows to be harmless, in lower
// case. A name that ends with * stands for all that start so.
type IgnoredHeaders []string

// UnmarshalText reads names that are separated by commas or white space.
func (h *IgnoredHeaders) UnmarshalText(text []byte) error {
	*h = strings.Fields(strings.ToLower(strings.ReplaceAll(string(text), ",", " ")))
	for _, name := range *h {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return fmt.Errorf("%q is not the name of a header", name)
		case cannotBeIgnored(name):
			return fmt.Errorf("%s may be a credential, and two credentials must never share answers", name)
		}
	}
	return nil
}

func (h IgnoredHeaders) has(lower string) bool {
	return slices.ContainsFunc(h, func(name string) bool {
		prefix, wild := strings.CutSuffix(name, "*")
		return lower == name || wild && strings.HasPrefix(lower, prefix) && !cannotBeIgnored(lower)
	})
}

// cannotBeIgnored is MayBeCredential, but for what only looks like one.
func cannotBeIgnored(lower string) bool {
	return MayBeCredential(strings.Replace(lower, "portkey", "", 1)) && !anyOf(lower, strings.HasSuffix, perRequestEndings)
}
