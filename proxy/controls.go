package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

const (
	maxSeconds   = 10 * 365 * 24 * 60 * 60
	maxTags      = 32
	maxLabelSize = 256
)

// controls are a request's wishes, from Cache-Control and Reprise-* headers.
type controls struct {
	cache.Policy
	namespace string
	tags      []string
	share     cache.Share
	ignore    *volatile.Kinds
	match     cache.MatchMode
}

func parseControls(header http.Header) (controls, error) {
	var c controls
	for _, line := range header["Cache-Control"] {
		for directive := range strings.SplitSeq(line, ",") {
			c.apply(strings.ToLower(strings.TrimSpace(directive)))
		}
	}
	if value := header.Get("Reprise-Ttl"); value != "" {
		ttl, ok := parseSeconds(value)
		if !ok {
			return c, errors.New("header Reprise-TTL must be a whole number of seconds, 0 or more")
		}
		c.TTL, c.NoStore = ttl, c.NoStore || ttl == 0
	}
	if value := header.Get("Reprise-Threshold"); value != "" {
		cosine, err := strconv.ParseFloat(value, 64)
		if err != nil || !(cosine >= 0 && cosine <= 1) {
			return c, errors.New("header Reprise-Threshold must be a cosine from 0 to 1")
		}
		c.MinSimilarity = cosine
	}
	if c.namespace = strings.Join(header["Reprise-Namespace"], ","); len(c.namespace) > maxLabelSize {
		return c, fmt.Errorf("header Reprise-Namespace must be at most %d bytes", maxLabelSize)
	}
	for _, line := range header["Reprise-Tags"] {
		c.tags = append(c.tags, strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })...)
	}
	slices.Sort(c.tags)
	c.tags = slices.Compact(c.tags)
	if len(c.tags) > maxTags || slices.ContainsFunc(c.tags, func(tag string) bool { return len(tag) > maxLabelSize || !utf8.ValidString(tag) }) {
		return c, fmt.Errorf("header Reprise-Tags must hold at most %d tags, each at most %d bytes of UTF-8", maxTags, maxLabelSize)
	}
	return c, c.parseMatching(header)
}

// parseMatching reads the headers that say which requests share an answer.
func (c *controls) parseMatching(header http.Header) error {
	word := func(name string) string { return strings.ToLower(strings.Join(header[name], ",")) }
	c.share, c.match = cache.Share(word("Reprise-Share")), cache.MatchMode(word("Reprise-Match"))
	if !slices.Contains([]cache.Share{"", cache.ShareUser, cache.ShareCommon, cache.ShareTenant}, c.share) {
		return errors.New("header Reprise-Share must be user, common or tenant")
	}
	if c.match != "" && c.match != cache.MatchExact && c.match != cache.MatchSemantic {
		return errors.New("header Reprise-Match must be exact or semantic")
	}
	if header["Reprise-Ignore"] != nil {
		if c.ignore = new(volatile.Kinds); c.ignore.UnmarshalText([]byte(word("Reprise-Ignore"))) != nil {
			return errors.New("header Reprise-Ignore must list clock or request-id, or be none")
		}
	}
	return nil
}

// apply takes one Cache-Control directive. As HTTP asks, it skips unknown
// ones; a number that it cannot read counts as zero.
func (c *controls) apply(directive string) {
	name, argument, hasArgument := strings.Cut(directive, "=")
	seconds, _ := parseSeconds(strings.Trim(argument, `" `))
	switch strings.TrimSpace(name) {
	case "no-cache":
		c.NoCache = true
	case "no-store":
		c.NoStore = true
	case "only-if-cached":
		c.OnlyIfCached = true
	case "max-age":
		c.MaxAge, c.HasMaxAge = seconds, true
	case "min-fresh":
		c.MinFresh = seconds
	case "max-stale":
		if !hasArgument {
			seconds = maxSeconds * time.Second
		}
		if c.MinFresh == 0 {
			c.MinFresh = -seconds
		}
	case "stale-if-error":
		c.StaleIfError = seconds
	}
}

func parseSeconds(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	n, err := strconv.ParseUint(text, 10, 64)
	return time.Duration(min(n, maxSeconds)) * time.Second, err == nil
}
