package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/config"
)

func bearer(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

func anthropicKey(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"X-Api-Key": {key}, "Anthropic-Version": {"2023-06-01"}}
}

// provider asks for the list of models, which is free. It follows no redirect.
func provider(ctx context.Context, name, setting string, base config.URL, key http.Header) Check {
	checkURL := "Check REPRISE_" + setting + "_URL, which most often ends in /v1"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base.String()+"/models", nil)
	if err != nil {
		return verdict(name, err, "", checkURL+".")
	}
	req.Header, req.Close = key, true
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return verdict(name, fmt.Errorf("%s: %w", base, err), "", checkURL+", and the network or HTTPS_PROXY.")
	}
	resp.Body.Close()
	answered := fmt.Sprintf("%s/models answered %d", base, resp.StatusCode)
	refused := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
	switch {
	case refused && len(key) > 0:
		return Check{name, Failed, answered, "The provider refuses REPRISE_" + setting + "_KEY; replace it."}
	case refused:
		return Check{Name: name, Status: OK, Detail: base.String() + " answers, and wants the key that each client brings"}
	case resp.StatusCode >= http.StatusInternalServerError:
		return Check{name, Failed, answered, "The provider is failing; try again later."}
	case resp.StatusCode != http.StatusOK || strings.Contains(resp.Header.Get("Content-Type"), "html"):
		return Check{name, Warning, answered + ", without a list of models", checkURL + ". Some providers have no such list."}
	}
	return Check{Name: name, Status: OK, Detail: base.String() + " answers"}
}
