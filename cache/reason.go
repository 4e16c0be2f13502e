package cache

import "github.com/reprise-proxy/reprise/cache/match"

// Reason says why the semantic tier served a request or did not. It is one of
// the constants here or a match.Reason.
type Reason string

// Why no decision was reached, or one was overruled.
const (
	SemanticOff      Reason = "matching_off"
	NoQuestion       Reason = "no_question"
	StructuredOutput Reason = "structured_output"
	HistoryCut       Reason = "history_cut"
	LongQuestion     Reason = "long_question"
	TextIsData       Reason = "text_is_data"
	EmptyPartition   Reason = "empty_partition"
	Unembeddable     Reason = "unembeddable"
	EmbedderBusy     Reason = "embedder_busy"
	EmbedderDown     Reason = "embedder_down"
	IndexDown        Reason = "index_down"
	StoreDown        Reason = "store_down"
	TooOld           Reason = "too_old"
	Audit            Reason = "audit"
	JudgeRefused     Reason = "judge_refused"
	JudgeDown        Reason = "judge_down"
)

var explanations = map[Reason]string{
	SemanticOff:      "The semantic tier is off.",
	NoQuestion:       "The request does not end with a user's text, so only an equal request can match.",
	StructuredOutput: "The output is structured, so only an equal request can match.",
	HistoryCut:       "A budget has cut the session, and the guards cannot read its start, so only an equal request can match.",
	LongQuestion:     "The message is long and has no one short question, so only an equal request can match.",
	TextIsData:       "The text is to be worked on (translated, classified…), so only an equal request can match.",
	EmptyPartition:   "Nothing is stored for this context: system prompt, history, tools, parameters and end user.",
	Unembeddable:     "The embedder cannot read the whole question.",
	EmbedderBusy:     "The embedder was overloaded or still loading.",
	EmbedderDown:     "The embedder failed.",
	IndexDown:        "The index failed.",
	StoreDown:        "The entry store failed.",
	TooOld:           "The matching answer is older than the client accepts.",
	Audit:            "A semantic hit was forwarded instead, to check the stored answer.",
	JudgeRefused:     "The judge found that the stored answer does not fit.",
	JudgeDown:        "The judge failed.",
}

// Explain returns the reason as a sentence.
func (r Reason) Explain() string {
	if text, ok := explanations[r]; ok {
		return text
	}
	return match.Reason(r).Explain()
}
