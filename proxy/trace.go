package proxy

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Traced returns the proxy with a span around each request, and a child span
// for each call to the provider. Spans hold no URL, prompt or key.
func (p *Proxy) Traced(tracer trace.Tracer) http.Handler {
	p.Transport = tracedTransport{p.Transport, tracer}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		ctx, span := tracer.Start(ctx, "reprise", trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		p.ServeHTTP(w, r.WithContext(ctx))
	})
}

func annotateSpan(ctx context.Context, r *Report) {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return
	}
	span.SetName("reprise " + r.API)
	span.SetAttributes(
		attribute.String("reprise.request_id", r.ID),
		attribute.String("reprise.outcome", string(r.Outcome)),
		attribute.String("reprise.reason", string(r.Reason)),
		attribute.String("gen_ai.request.model", r.Model),
		attribute.Int("http.response.status_code", r.Status))
	if r.Match.Candidate != nil {
		span.SetAttributes(attribute.Float64("reprise.similarity", r.Match.Similarity))
	}
	if r.Status >= http.StatusInternalServerError || r.Failure != nil {
		span.SetStatus(codes.Error, "")
	}
}

type tracedTransport struct {
	next   http.RoundTripper
	tracer trace.Tracer
}

func (t tracedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, span := t.tracer.Start(r.Context(), "provider", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", r.URL.Hostname())))
	defer span.End()
	r = r.Clone(ctx)
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(r.Header))
	resp, err := t.next.RoundTrip(r)
	if err != nil {
		span.SetStatus(codes.Error, "no reply")
		return nil, err
	}
	span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode))
	return resp, nil
}
