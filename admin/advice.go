package admin

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/metrics"
)

// The proxy's reasons that this package acts on.
const (
	reasonShadow     = "shadow"
	reasonNoCache    = "no_cache"
	reasonExpired    = "expired"
	reasonUnverified = "credential_unverified"
)

// advice says what happened, what would help, and by which setting.
type advice struct{ explanation, remedy, setting string }

const runDoctor = "Run reprise doctor."

// An advice without an explanation takes the cache's own.
var missAdvice = map[string]advice{
	metrics.NoReason: {explanation: "Nothing was stored for this request."},
	reasonNoCache:    {"The client sent Cache-Control: no-cache.", "Drop the header where a stored answer will do.", ""},
	reasonExpired:    {"The stored answer had expired.", "Keep answers for longer, or pin those that do not age.", "REPRISE_TTL"},
	reasonShadow:     {"Shadow mode held back a hit.", "Serve hits once the pairs under Review look right.", "REPRISE_MODE=serve"},
	reasonUnverified: {
		"An answer was stored, but the provider had not accepted this key within the last hour.",
		"One forwarded request an hour renews it. Client keys need no such check.", "REPRISE_CLIENT_KEYS",
	},
	"partial":          {explanation: "Only some of the inputs had stored embeddings."},
	"unreadable_entry": {explanation: "The stored answer could not be read."},

	string(cache.EmptyPartition): {remedy: "The first question in each context must miss. If this stays high, something in the context keeps changing."},
	string(cache.SemanticOff):    {remedy: "Let rewordings hit.", setting: "REPRISE_SIMILARITY_THRESHOLD=auto"},
	string(cache.LongQuestion):   {remedy: "Send the question as a message of its own, after the documents."},
	string(cache.TooOld):         {remedy: "Raise max-age in the client's Cache-Control."},
	string(cache.Audit):          {remedy: "Audits estimate the wrong-hit rate. Make them rarer once you trust it.", setting: "REPRISE_AUDIT_EVERY"},
	string(cache.EmbedderBusy):   {remedy: "Give the server more cores, or let requests wait longer.", setting: "REPRISE_EMBEDDER_TIMEOUT"},
	string(cache.EmbedderDown):   {remedy: runDoctor},
	string(cache.IndexDown):      {remedy: runDoctor, setting: "REPRISE_STORE_TIMEOUT"},
	string(cache.StoreDown):      {remedy: runDoctor, setting: "REPRISE_STORE_TIMEOUT"},
	string(cache.JudgeDown):      {remedy: "Check the judge's model and key, or give it longer.", setting: "REPRISE_JUDGE_TIMEOUT"},
	string(match.TooFar):         {remedy: "This falls as the cache fills. To give it a start, store an FAQ with reprise warm."},
	string(match.LowSupport):     {remedy: "This falls as the cache fills. To fit the cut to your own questions, run reprise calibrate.", setting: "REPRISE_MATCH_PARAMS"},
}

var passAdvice = map[string]advice{
	"path":              {explanation: "This endpoint is not one that is cached."},
	"temperature":       {"A temperature above 1 asks for variety.", "Send a temperature of 1 or less.", ""},
	"n":                 {"The request asks for several choices.", "Leave out n.", ""},
	"store":             {"The request asks the provider to store the completion, which a hit would skip.", "Leave out store.", ""},
	"no_store":          {"The client sent Cache-Control: no-cache, no-store.", "Drop the header where a stored answer will do.", ""},
	"web_search":        {explanation: "The answer depends on a web search."},
	"server_tool":       {explanation: "The request has a tool that the provider runs."},
	"previous_response": {"The request continues a response that only the provider has.", "Send the history, or use Reprise-Session.", ""},
	"encoded_body":      {"The request's body is compressed.", "Turn off request compression in the client.", ""},
	"overload":          {"Too many request bodies were in memory at once.", "Allow more.", "REPRISE_MAX_BUFFERED"},
}

var unstoredAdvice = map[string]advice{
	"length":                {"The answer was cut off at the token limit, so it was not stored.", "Raise the request's limit on output tokens.", ""},
	"too_large":             {"The answer was too large to store.", "Allow larger ones.", "REPRISE_MAX_ANSWER"},
	"incomplete":            {explanation: "The stream broke, or the client left, before the answer was whole."},
	"pinned":                {explanation: "A pinned entry stayed in place of the fresh answer."},
	"purged":                {explanation: "A purge ran while the answer was being fetched."},
	string(cache.StoreDown): {"The entry store failed, so the answer was not stored.", runDoctor, "REPRISE_STORE_TIMEOUT"},
}

func explain(outcome metrics.Outcome, reason string) advice {
	var a advice
	var otherwise string
	switch outcome {
	case metrics.Exact:
		otherwise = "An equal request was answered before."
	case metrics.Collapsed:
		otherwise = "An equal request was in flight, and this one shared its answer."
	case metrics.Stale:
		otherwise = "The provider failed, so an expired answer stood in."
	case metrics.Rejected:
		otherwise = "Reprise refused the request, and told the client why."
	case metrics.Pass:
		a, otherwise = passAdvice[reason], fmt.Sprintf("A request of this kind (%s) is never cached.", reason)
	case unstored:
		a, otherwise = unstoredAdvice[reason], fmt.Sprintf("An answer of this kind (%s) is never stored.", reason)
	default:
		a, otherwise = missAdvice[reason], cache.Reason(reason).Explain()
	}
	if a.explanation == "" {
		a.explanation = otherwise
	}
	return a
}

func explainChange(key aspect, example string) advice {
	switch key.kind {
	case kindUser:
		return advice{
			fmt.Sprintf("The end-user id in %q keeps changing, and each end user has answers of their own.", key.name),
			"If no answer is personal, let the end users of a tenant share.", "REPRISE_SHARE=tenant",
		}
	case kindField:
		return advice{
			explanation: fmt.Sprintf("The field %q keeps changing.", key.name),
			remedy:      "A field may change the answer, so it must be equal. Send a fixed value, or leave it out.",
		}
	case kindHeader:
		return advice{explanation: "What keeps changing is " + key.name + ".", remedy: "Each value has answers of its own. Use fewer values."}
	case kindTools:
		return advice{explanation: "The tools keep changing.", remedy: "Send the same tools, in the same order, with no dates or ids in them."}
	case kindPrompt:
		return advice{
			"The system prompt keeps changing at " + key.name + ".",
			"Remove that text, or make it change less often. Leave it out of the keys only if no answer depends on it, " +
				"and never if it is about the end user: requests that differ there will share answers.",
			ignoreSetting(example),
		}
	case kindHistory:
		return advice{
			explanation: "The conversation before the question keeps changing.",
			remedy:      "A later turn hits only after an equal conversation. Such requests save through the provider's prompt cache instead.",
		}
	}
	return advice{
		explanation: "What comes with the question in the last message keeps changing, such as retrieved documents or images.",
		remedy:      "It must be equal for a hit. Send documents in a stable order, without scores or times.",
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
