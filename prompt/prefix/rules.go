package prefix

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

// bytesPerToken is near enough for prose in any script, and for JSON.
const bytesPerToken = 4

// defaultMinimum is the least gain worth a move, in tokens.
const defaultMinimum = 256

// rules say how one model behind one profile caches prompts.
type rules struct {
	minimum  int        // the shortest prefix that is cached, in tokens
	marker   llm.Marker // what ends a cached prefix, where one must be named
	lifetime time.Duration
	// writesAnyway is set where every prompt is written to the cache at a
	// premium, so that a marker adds nothing to the bill.
	writesAnyway bool
	routingKey   bool // takes prompt_cache_key as a routing hint
	lateSystem   bool // takes a system message after the history
}

func (p Profile) rules(req *llm.Request) rules {
	model := strings.ToLower(req.Model)
	native := req.Format.Name() == "anthropic"
	switch p {
	case OpenAI, Azure:
		return openAIRules(model, native)
	case Anthropic:
		// Anthropic's OpenAI-compatible endpoint caches nothing.
		return claudeRules(model, native)
	case OpenRouter:
		switch vendor, name, _ := strings.Cut(model, "/"); vendor {
		case "openai":
			r := openAIRules(name, native)
			r.routingKey = false
			return r
		case "anthropic":
			return claudeRules(name, req.Format.Name() != "responses")
		case "google":
			return geminiRules(name)
		}
	case Gemini:
		return geminiRules(model)
	case DeepSeek:
		return rules{minimum: 64}
	case VLLM, LlamaCpp:
		return rules{minimum: 64, lateSystem: !native}
	}
	return rules{minimum: defaultMinimum}
}

var (
	gptVersion    = regexp.MustCompile(`^(?:ft:)?(?:gpt-(\d)(?:\.(\d+))?(?:o|\b)|o\d)`)
	claudeVersion = regexp.MustCompile(`(?:^|-)(\d)(?:[-.](\d)\b)?`)
)

// version reads the two numbers that pattern finds as one: 5.6 is 506.
func version(pattern *regexp.Regexp, model string) (v int, ok bool) {
	match := pattern.FindStringSubmatch(model)
	if match == nil {
		return 0, false
	}
	major, _ := strconv.Atoi(match[1]) // a missing number is 0
	minor, _ := strconv.Atoi(match[2])
	return major*100 + minor, true
}

// openAIRules adds nothing for a name that it does not know: on Azure that may
// be another vendor's model, which refuses unknown fields.
func openAIRules(model string, anthropicFormat bool) rules {
	v, known := version(gptVersion, model)
	switch {
	case !known || anthropicFormat:
		return rules{minimum: 1024}
	case v >= 506:
		return rules{minimum: 1024, marker: llm.Breakpoint, lifetime: 30 * time.Minute, writesAnyway: true, lateSystem: true}
	}
	return rules{minimum: 1024, routingKey: true, lateSystem: true}
}

func claudeRules(model string, takesMarkers bool) rules {
	r := rules{minimum: 1024, lifetime: 5 * time.Minute}
	if takesMarkers {
		r.marker = llm.CacheControl
	}
	v, _ := version(claudeVersion, model)
	opus, haiku := strings.Contains(model, "opus"), strings.Contains(model, "haiku")
	switch {
	case v >= 505, opus && v >= 500, strings.Contains(model, "fable"):
		r.minimum = 512
	case opus && (v == 405 || v == 406), haiku && v == 405:
		r.minimum = 4096
	case opus && v == 407, haiku:
		r.minimum = 2048
	}
	return r
}

func geminiRules(model string) rules {
	if strings.Contains(model, "gemini-2") {
		return rules{minimum: 2048}
	}
	return rules{minimum: 4096}
}

// cacheable reports whether a prefix of that many bytes can be cached. Dense
// text has more tokens than its size suggests, hence the allowance.
func (r rules) cacheable(size int) bool { return size+size/4 >= r.minimum*bytesPerToken }

// worthMoving reports whether gaining that many bytes justifies a move.
func (r rules) worthMoving(gain int) bool {
	return gain >= min(r.minimum, defaultMinimum)*bytesPerToken
}
