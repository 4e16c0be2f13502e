package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// explain words an outcome and its reason for an operator.
func explain(outcome cache.Outcome, reason cache.Reason) cache.Advice {
	switch outcome {
	case cache.Exact:
		return cache.Advice{Explanation: "An equal request was answered before."}
	case cache.Collapsed:
		return cache.Advice{Explanation: "An equal request was in flight, and this one shared its answer."}
	case cache.Stale:
		return cache.Advice{Explanation: "The provider failed, so an expired answer stood in."}
	case cache.Rejected:
		return cache.Advice{Explanation: "Reprise refused the request, and told the client why."}
	}
	a := reason.Advice()
	switch {
	case a.Explanation != "":
	case outcome == cache.Pass:
		a.Explanation = fmt.Sprintf("A request of this kind (%s) is never cached.", reason)
	case outcome == unstored:
		a.Explanation = fmt.Sprintf("An answer of this kind (%s) is never stored.", reason)
	default:
		a.Explanation = "Nothing was stored for this request."
	}
	return a
}

// adviseOn writes a finding for each place that keeps changing. Findings that
// suggest the same setting give it one value, which covers them all and includes
// what the operator has set.
func adviseOn(places []changingPlace, cfg *config.Config) (findings []Finding) {
	headers, kinds := slices.Clone(cfg.IgnoreHeaders), cfg.Ignore
	var patterns []string
	if cfg.IgnoreContext != nil {
		patterns = append(patterns, "(?:"+strings.ReplaceAll(cfg.IgnoreContext.String(), "'", `\x27`)+")")
	}
	needsPattern := false
	for _, s := range places {
		pattern := s.worst.pattern()
		if pattern != "" && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
		needsPattern = needsPattern || pattern != "" && s.worst.ignorable() == 0
		if kinds |= s.worst.ignorable(); s.isForeignHeader() {
			headers = append(headers, strings.ToLower(s.name))
		}
	}
	for _, s := range places {
		a := explainChange(s.aspect)
		f := Finding{Kind: s.kind, Name: s.name, Requests: s.misses, Explanation: a.Explanation, Advice: a.Remedy, Setting: a.Setting, Gain: s.gain}
		if examples := s.worst.examples; len(examples) > 0 {
			f.Example = examples[len(examples)-1]
		}
		switch {
		case s.isForeignHeader():
			f.Setting = "REPRISE_IGNORE_HEADERS=" + strings.Join(headers, ",")
		case needsPattern && s.worst.pattern() != "":
			f.Advice += " Leave it out of the keys only if no answer depends on it, and never if it is about the end user: requests that differ there will share answers."
			f.Setting = "REPRISE_IGNORE_CONTEXT='" + strings.Join(patterns, "|") + "'"
		case s.worst.ignorable() != 0:
			f.Advice = "Leave the value out of the keys. The words around it still count, and an answer that depends on it is not shared."
			f.Setting = "REPRISE_IGNORE=" + kindNames[kinds]
		}
		if f.Setting == "" {
			f.Gain = 0
		}
		findings = append(findings, f)
	}
	return findings
}

var kindNames = map[volatile.Kinds]string{volatile.Clock: "clock", volatile.RequestID: "request-id", volatile.Clock | volatile.RequestID: "clock,request-id"}

func (a aspect) isForeignHeader() bool {
	return a.kind == kindHeader && a.name != changingPath && !strings.HasPrefix(a.name, "Reprise-")
}

// String names the aspect in a sentence.
func (a aspect) String() string {
	switch {
	case a.kind == kindUser:
		return fmt.Sprintf("the end-user id in %q", a.name)
	case a.kind == kindField:
		return fmt.Sprintf("the field %q", a.name)
	case a.name == changingPath:
		return changingPath
	case a.kind == kindHeader:
		return "the header " + a.name
	case a.kind == kindTools:
		return "the list of tools"
	case a.kind == kindPrompt:
		return "the system prompt at " + a.name
	case a.kind == kindHistory:
		return "the conversation before the question"
	}
	return "what comes with the question in the last message"
}

func explainChange(key aspect) cache.Advice {
	name := key.String()
	a := cache.Advice{Explanation: strings.ToUpper(name[:1]) + name[1:] + " keeps changing."}
	switch key.kind {
	case kindUser:
		a.Remedy = "Each end user has answers of their own. Let them share those that three others were given too or, " +
			"if no answer is personal, all of them with REPRISE_SHARE=tenant."
		a.Setting = "REPRISE_SHARE=common"
	case kindField:
		a.Remedy = "A field may change the answer, so it must be equal. Send a fixed value, or leave it out."
	case kindHeader:
		if a.Remedy = "Each value has answers of its own. Use fewer values."; key.isForeignHeader() {
			a.Remedy = "A header that Reprise does not know separates answers. Ignore it only if it names no caller and cannot change an answer."
		}
	case kindTools:
		a.Remedy = "Send the same tools, in the same order, with no dates or ids in them."
	case kindPrompt:
		a.Explanation, a.Remedy = "The system prompt keeps changing at "+key.name+".", "Remove that text, or make it change less often."
	case kindHistory:
		a.Remedy = "A later turn hits only after an equal conversation. Such requests save through the provider's prompt cache instead."
	default:
		a.Remedy = "It must be equal for a hit. Mark retrieved documents as such, with a label such as Context: or with <document> elements."
	}
	return a
}
