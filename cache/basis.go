package cache

import (
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/template"
)

// Basis is what an answer was given on, beyond its keys. It holds no text.
type Basis struct {
	// Passages is nil unless the partition leaves out retrieved passages.
	Passages *passages.Grounds `json:"passages,omitzero"`
	// Asker names the end user in a partition that they have in common, and
	// Private says that the answer holds their id.
	Asker   string `json:"asker,omitzero"`
	Private bool   `json:"private,omitzero"`
	// WholeKey is the digest of the request with the text that the keys ignore.
	WholeKey Key `json:"whole_key,omitzero"`
}

// Why an answer to the same question was not served.
var (
	PassageMissing = define("passage_missing", Advice{Explanation: "The stored answer rests on a passage that is now absent, or was edited."})
	PassageNew     = define("passage_new", Advice{
		Explanation: "A passage that could change the stored answer is new.", Remedy: "This falls as the cache sees more of your passages.",
	})
	PassageReplaced   = define("passage_replaced", Advice{Explanation: "A passage was replaced by a near copy, such as an edited text or another customer's record."})
	PassageRenumbered = define("passage_renumbered", Advice{
		Explanation: "The stored answer cites passages by a number or place that has changed.", Remedy: "Give each passage an id of its own to be cited by, or sort them.",
	})
	ExactAsked = define("match_exact", Advice{Explanation: "The client sent Reprise-Match: exact, so only an equal request can match."})
)

var faultReasons = map[passages.Fault]Reason{
	passages.Missing: PassageMissing, passages.New: PassageNew, passages.Replaced: PassageReplaced, passages.Renumbered: PassageRenumbered,
}

func (q *Query) basisOf(answer *llm.Answer) Basis {
	s := q.subject
	b := Basis{Asker: s.asker, Private: s.asker != "" && namesUser(answer.Text, q.Request.User), WholeKey: q.wholeKey}
	if s.passages != nil {
		b.Passages = passages.Trace(s.passages, s.text, passages.Answer{Text: answer.Text, Quoted: template.Quoted(answer)})
		b.Passages.Remember(s.earlier, s.same)
	}
	return b
}

// refusal is why an entry that asks the same question may not be served.
type refusal struct {
	reason  Reason
	passage *passages.Objection
}

// refuse checks an entry against the request's passages, and against its end
// user. others are the entries around it. The reason is empty if it may be served.
func (s *subject) refuse(e *Entry, others *otherAskers) refusal {
	switch grounds := e.Basis.Passages; {
	case s.passages == nil:
	case grounds == nil:
		return refusal{reason: PassageMissing}
	default:
		if objection := s.passages.Check(grounds, s.text, e.Question, e.Text); objection != nil {
			return refusal{faultReasons[objection.Fault], objection}
		}
	}
	if s.asker != "" && e.Basis.Asker != s.asker && !others.isCommon(e, s.text) {
		return refusal{reason: NotCommon}
	}
	return refusal{}
}

// choose returns what decide finds among the neighbours. If that entry is
// refused, it decides again, and all that are refused keep only their vote.
func (s *subject) choose(nearby []Nearby, neighbours []match.Neighbour, floor float64, decide func() match.Decision) Match {
	m, others := newMatch(decide(), nearby), newOtherAskers(nearby, s.asker, floor)
	var refused *Match
	if m.Serve {
		if r := s.refuse(m.Candidate, others); r.reason != "" {
			m.Serve, m.Reason, m.Objection, refused = false, r.reason, r.passage, &m
		}
	}
	if s.noteNearby(nearby, refused); refused != nil {
		for i, n := range nearby {
			neighbours[i].VoteOnly = neighbours[i].VoteOnly || s.refuse(n.Entry, others).reason != ""
		}
		if again := newMatch(decide(), nearby); again.Serve {
			return again
		}
	}
	if !m.Serve && s.asker != "" {
		m.Reason = NotCommon
	}
	return m
}

// noteNearby keeps what a fresh answer is to remember of other passages.
// refused is the match whose passages did not fit, if any.
func (s *subject) noteNearby(nearby []Nearby, refused *Match) {
	s.earlier, s.same = nil, nil
	for _, n := range nearby {
		if grounds := n.Entry.Basis.Passages; grounds != nil {
			if s.earlier = append(s.earlier, grounds); refused != nil && n.Entry == refused.Candidate {
				s.same = append(s.same, grounds)
			}
		}
	}
}

// Sources returns the passages that an entry's answer rests on, with the start
// of each that the request holds. It is empty unless the lookup read the request.
func (q *Query) Sources(e *Entry) []passages.Reference {
	if q.subject == nil || q.subject.passages == nil || e == nil || e.Basis.Passages == nil {
		return nil
	}
	return q.subject.passages.Sources(e.Basis.Passages)
}
