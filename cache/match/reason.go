package match

// Reason names the rule that served, or what refused.
type Reason string

// The rules that serve.
const (
	SameWords Reason = "same_words"
	Rewording Reason = "rewording"
	Consensus Reason = "consensus"
	// SameSubject serves only an FAQ's answers.
	SameSubject Reason = "same_subject"
)

// The reasons of the guards.
const (
	ExactOnly     Reason = "exact_only"
	OtherLanguage Reason = "language"
	Literal       Reason = "literal"
	Swapped       Reason = "swapped"
	Name          Reason = "name"
	Polarity      Reason = "polarity"
	Personal      Reason = "personal"
)

// The reasons of the verifier and the vote.
const (
	TooFar      Reason = "too_far"
	ChangedWord Reason = "changed_word"
	LowSupport  Reason = "low_support"
	Contested   Reason = "contested"
	VoteOnly    Reason = "not_shared"
)

var explanations = map[Reason]string{
	SameWords:     "Both questions have the same words in the same order.",
	Rewording:     "The question rewords the stored one.",
	Consensus:     "Several nearby questions were given the same answer.",
	SameSubject:   "The question is on the subject of an approved answer.",
	ExactOnly:     "The question's exact form matters, or it has no words to compare.",
	OtherLanguage: "The stored question is in another language.",
	Literal:       "A number, symbol, identifier or quotation differs.",
	Swapped:       "The same numbers, symbols or identifiers stand in another order, or the direction is reversed.",
	Name:          "A word is a name in one question, and a plain word in the other.",
	Polarity:      "The stored answer is a yes or a no, and its question was put in other words.",
	Personal:      "The stored answer repeats a name that only its own question had.",
	TooFar:        "No stored question is near enough.",
	ChangedWord:   "The questions differ in words that may matter.",
	LowSupport:    "Too few nearby questions were given the same answer.",
	Contested:     "Nearby questions were given another answer, a tool call or a refusal.",
	VoteOnly:      "The nearest answer cannot be served to another request.",
}

// isAboutAnswer reports whether the reason matters only once the questions match.
func (r Reason) isAboutAnswer() bool { return r == Personal || r == Polarity || r == VoteOnly }

// Explain returns the reason as a sentence.
func (r Reason) Explain() string { return explanations[r] }
