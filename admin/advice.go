package admin

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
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

func explainChange(key aspect, example string) cache.Advice {
	switch key.kind {
	case kindUser:
		return cache.Advice{
			Explanation: fmt.Sprintf("The end-user id in %q keeps changing, and each end user has answers of their own.", key.name),
			Remedy:      "If no answer is personal, let the end users of a tenant share.", Setting: "REPRISE_SHARE=tenant",
		}
	case kindField:
		return cache.Advice{
			Explanation: fmt.Sprintf("The field %q keeps changing.", key.name),
			Remedy:      "A field may change the answer, so it must be equal. Send a fixed value, or leave it out.",
		}
	case kindHeader:
		if key.name == changingPath || strings.HasPrefix(key.name, "Reprise-") {
			return cache.Advice{Explanation: "What keeps changing is " + key.name + ".", Remedy: "Each value has answers of its own. Use fewer values."}
		}
		return cache.Advice{
			Explanation: "The header " + key.name + " keeps changing, and a header that Reprise does not know separates answers.",
			Remedy:      "Ignore it only if it names no caller and cannot change an answer.", Setting: "REPRISE_IGNORE_HEADERS=" + key.name,
		}
	case kindTools:
		return cache.Advice{Explanation: "The tools keep changing.", Remedy: "Send the same tools, in the same order, with no dates or ids in them."}
	case kindPrompt:
		return cache.Advice{
			Explanation: "The system prompt keeps changing at " + key.name + ".",
			Remedy: "Remove that text, or make it change less often. Leave it out of the keys only if no answer depends on it, " +
				"and never if it is about the end user: requests that differ there will share answers.",
			Setting: ignoreSetting(example),
		}
	case kindHistory:
		return cache.Advice{
			Explanation: "The conversation before the question keeps changing.",
			Remedy:      "A later turn hits only after an equal conversation. Such requests save through the provider's prompt cache instead.",
		}
	}
	return cache.Advice{
		Explanation: "What comes with the question in the last message keeps changing, such as retrieved documents or images.",
		Remedy:      "It must be equal for a hit. Send documents in a stable order, without scores or times.",
	}
}

// labelledValue finds a line that is a fixed label and then a figure or a
// colon, as in "Current time: 09:41".
var labelledValue = regexp.MustCompile(`^[^\d:：'\n]{4,}[:：]?`)

// ignoreSetting suggests a pattern that takes no more than the value's own
// sentence, so that instructions after it still count.
func ignoreSetting(example string) string {
	const name = "REPRISE_IGNORE_CONTEXT"
	example = strings.TrimSpace(example)
	label := labelledValue.FindString(example)
	value := example[len(label):]
	if label == "" || value == "" || strings.Contains(value, ". ") || strings.HasSuffix(value, "…") {
		return name
	}
	return name + "='" + regexp.QuoteMeta(label) + `(?:[^.。\n]|\.\S)*'`
}
