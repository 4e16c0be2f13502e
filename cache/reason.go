package cache

import (
	"errors"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
)

// Reason says why a request was served, forwarded or passed, or why its answer
// was not stored. It is the word that headers, logs and metrics show: one that
// is defined here, a match.Reason, or a word from the llm package.
type Reason string

// Advice says what a Reason means, what would help, and by which setting.
type Advice struct{ Explanation, Remedy, Setting string }

var advice = map[Reason]Advice{}

func define(r Reason, a Advice) Reason {
	advice[r] = a
	return r
}

// Advice returns the reason's advice. It is empty for an unknown word.
func (r Reason) Advice() Advice {
	a := advice[r]
	if a.Explanation == "" {
		a.Explanation = match.Reason(r).Explain()
	}
	return a
}

const (
	runDoctor  = "Run reprise doctor."
	dropHeader = "Drop the header where a stored answer will do."
)

// Why an answer that fits was not served.
var (
	NoCache      = define("no_cache", Advice{"The client sent Cache-Control: no-cache.", dropHeader, ""})
	EntryExpired = define("expired", Advice{"The stored answer had expired.", "Keep answers for longer, or pin those that do not age.", "REPRISE_TTL"})
	TooOld       = define("too_old", Advice{"The matching answer is older than the client accepts.", "Raise max-age in the client's Cache-Control.", ""})
	Regenerate   = define("regenerate", Advice{
		"The end user repeated the streamed request whose answer they had just been given, so they want another.",
		"Send temperature 0 where a repeat should get the same answer.", "",
	})
	Unverified = define("credential_unverified", Advice{
		"An answer was stored, but the provider had not accepted this key within the last hour.",
		"One forwarded request an hour renews it. Client keys need no such check.", "REPRISE_CLIENT_KEYS",
	})
	OriginUnverified = define("origin_unverified", Advice{
		Explanation: "An answer was stored, but the provider had not said within the last hour whether a page of this origin may read it.",
	})
	Shadow = define("shadow", Advice{"Shadow mode held back a hit.", "Serve hits once the pairs under Review look right.", "REPRISE_MODE=serve"})
	Audit  = define("audit", Advice{
		"A semantic hit was forwarded instead, to check the stored answer.",
		"Audits estimate the wrong-hit rate. Make them rarer once you trust it.", "REPRISE_AUDIT_EVERY",
	})
	JudgeRefused = define("judge_refused", Advice{Explanation: "The judge found that the stored answer does not fit."})
	Partial      = define("partial", Advice{Explanation: "Only some of the inputs had stored embeddings."})
	Unreadable   = define("unreadable_entry", Advice{Explanation: "The stored answer could not be read."})

	ResponseStoreFull = define("response_store_full", Advice{
		"A Responses hit must be kept for its id, and the store of those is full.",
		"Send store:false where no follow-up is needed, keep ids for less time with REPRISE_SESSION_RETENTION, or allow more.", "REPRISE_MAX_SIZE",
	})
	IDNotStored = define("id_not_stored", Advice{
		"A Responses hit must be kept for its id, which Cache-Control: no-store forbids.", "Send store:false too.", "",
	})
)

// Why no rewording was found.
var (
	SemanticOff      = define("matching_off", Advice{"The semantic tier is off.", "Let rewordings hit.", "REPRISE_SIMILARITY_THRESHOLD=auto"})
	NoQuestion       = define("no_question", Advice{Explanation: "The request does not end with a user's text, so only an equal request can match."})
	StructuredOutput = define("structured_output", Advice{Explanation: "The output is structured, so only an equal request can match."})
	HistoryCut       = define("history_cut", Advice{Explanation: "A budget has cut the session, and the guards cannot read its start, so only an equal request can match."})
	TextIsData       = define("text_is_data", Advice{Explanation: "The text is to be worked on (translated, classified…), so only an equal request can match."})
	Unembeddable     = define("unembeddable", Advice{Explanation: "The embedder cannot read the whole question."})
	LinkedContent    = define("linked_content", Advice{
		"The request links to content that may change, so only an equal request can match, and for a minute.",
		"Send the content itself, or Reprise-TTL if it never changes.", "",
	})
	LongQuestion = define("long_question", Advice{
		"The message is long and has no one short question, so only an equal request can match.",
		"Send the question as a message of its own, after the documents.", "",
	})
	EmptyPartition = define("empty_partition", Advice{
		"Nothing is stored for this context: system prompt, history, tools, parameters and end user.",
		"The first question in each context must miss. If this stays high, something in the context keeps changing.", "",
	})
	_ = define(Reason(match.TooFar), Advice{Remedy: "This falls as the cache fills. To give it a start, store an FAQ with reprise warm."})
	_ = define(Reason(match.LowSupport), Advice{
		Remedy: "This falls as the cache fills. To fit the cut to your own questions, run reprise calibrate.", Setting: "REPRISE_MATCH_PARAMS",
	})
)

// Which dependency failed.
var (
	EmbedderBusy = define("embedder_busy", Advice{
		"The embedder was overloaded or still loading.", "Give the server more cores, or let requests wait longer.", "REPRISE_EMBEDDER_TIMEOUT",
	})
	LookupTimeout = define("lookup_timeout", Advice{
		"The store, the index and the embedder together took too long.", "Move them nearer, or let requests wait longer.", "REPRISE_STORE_TIMEOUT",
	})
	EmbedderDown = define("embedder_down", Advice{"The embedder failed.", runDoctor, ""})
	IndexDown    = define("index_down", Advice{"The index failed.", runDoctor, "REPRISE_STORE_TIMEOUT"})
	StoreDown    = define("store_down", Advice{"The entry store failed.", runDoctor, "REPRISE_STORE_TIMEOUT"})
	SessionsDown = define("session_store_down", Advice{"The session database failed.", runDoctor, "REPRISE_SESSION_DB"})
	JudgeDown    = define("judge_down", Advice{"The judge failed.", "Check the judge's model and key, or give it longer.", "REPRISE_JUDGE_TIMEOUT"})
)

// Why a request was passed.
var (
	OtherPath        = define("path", Advice{Explanation: "This endpoint is not one that is cached."})
	NoStore          = define("no_store", Advice{"The client sent Cache-Control: no-cache, no-store.", dropHeader, ""})
	PreviousResponse = define("previous_response", Advice{"The request continues a response that only the provider has.", "Send the history, or use Reprise-Session.", ""})
	EncodedBody      = define("encoded_body", Advice{"The request's body is compressed.", "Turn off request compression in the client.", ""})
	Overload         = define("overload", Advice{"Too many request bodies were in memory at once.", "Allow more.", "REPRISE_MAX_BUFFERED"})
	_                = define("temperature", Advice{"A temperature above 1 asks for variety.", "Send a temperature of 1 or less.", ""})
	_                = define("n", Advice{"The request asks for several choices.", "Leave out n.", ""})
	_                = define("store", Advice{"The request asks the provider to store the completion, which a hit would skip.", "Leave out store.", ""})
	_                = define("web_search", Advice{Explanation: "The answer depends on a web search."})
	_                = define("server_tool", Advice{Explanation: "The request has a tool that the provider runs."})
	_                = define("thread", Advice{Explanation: "The provider keeps this conversation, under the id of its own reply."})
	_                = define("credit_token", Advice{Explanation: "The request or its refusal holds a fallback credit token, which soon expires."})
)

// Why an answer was not stored.
var (
	CutOff     = define("length", Advice{"The answer was cut off at the token limit, so it was not stored.", "Raise the request's limit on output tokens.", ""})
	TooLarge   = define("too_large", Advice{"The answer was too large to store.", "Allow larger ones.", "REPRISE_MAX_ANSWER"})
	Incomplete = define(llm.Incomplete, Advice{Explanation: "The stream broke, or the client left, before the answer was whole."})
	Unusable   = define("unusable", Advice{Explanation: "The answer did not have the form that the request asked for, or came from a web search."})
	KeptPinned = define("pinned", Advice{Explanation: "A pinned entry stayed in place of the fresh answer."})
	PurgeRan   = define("purged", Advice{Explanation: "A purge ran while the answer was being fetched."})
)

// ReasonNotSaved returns the reason for an error of Save or SaveEach.
func ReasonNotSaved(err error) Reason {
	switch {
	case errors.Is(err, ErrPurged):
		return PurgeRan
	case errors.Is(err, ErrPinned):
		return KeptPinned
	case errors.Is(err, ErrTooLarge):
		return TooLarge
	}
	return StoreDown
}

// IsAccident reports whether an answer was left unstored for a reason that says
// nothing of the next answer to the same request.
func (r Reason) IsAccident() bool { return r == Incomplete || r == PurgeRan || r == StoreDown }
