package match

// Reason names the rule that served, or the guard that vetoed.
type Reason string

// The rules that serve.
const (
	SameWords Reason = "same_words"
	Rewording Reason = "rewording"
	Consensus Reason = "consensus"
)

// The reasons to refuse.
const (
	TooFar        Reason = "too_far"
	ExactOnly     Reason = "exact_only"
	LowSupport    Reason = "low_support"
	OtherLanguage Reason = "language"
	Literal       Reason = "literal"
	Name          Reason = "name"
	Polarity      Reason = "polarity"
	QuestionWord  Reason = "question_word"
	Tense         Reason = "tense"
	Person        Reason = "person"
	Swapped       Reason = "swapped"
	ChangedWord   Reason = "changed_word"
	Twist         Reason = "twist"
	Contested     Reason = "contested"
	Personal      Reason = "personal"
)

// pass is what a guard returns when it has no objection.
const pass Reason = ""

var explanations = map[Reason]string{
	SameWords:     "Both questions have the same words in the same order.",
	Rewording:     "The question rewords the stored one, and no guard objects.",
	Consensus:     "Several nearby questions were given the same answer.",
	TooFar:        "No stored question is near enough.",
	ExactOnly:     "The question's exact form matters, or it has no words to compare.",
	LowSupport:    "Too few nearby questions were given the same answer.",
	OtherLanguage: "The stored question is in another language.",
	Literal:       "A number, date, unit, symbol, identifier or quotation differs.",
	Name:          "A name differs, or is a plain word in the other question.",
	Polarity:      "One question negates the other, or uses an opposite word.",
	QuestionWord:  "The questions ask for different things, such as why and when.",
	Tense:         "The questions differ in tense or mood.",
	Person:        "The questions are about different people.",
	Swapped:       "The same words play different roles, as in from A to B and from B to A.",
	ChangedWord:   "A word that may matter was changed.",
	Twist:         "One question adds something that the other does not cover.",
	Contested:     "A word of the question belongs to neighbours with a different answer.",
	Personal:      "The stored answer speaks to details of its own question.",
}

// Explain returns the reason as a sentence.
func (r Reason) Explain() string { return explanations[r] }
