package match

import (
	"math"
	"slices"
)

// witness is a neighbour, compared with the new question.
type witness struct {
	pair
	answer *sketch
}

// rival is a neighbour with another answer.
type rival struct {
	*Question
	weight float64 // where the closest neighbour's is 1
}

// evidence is the neighbours for and against an answer. A difference between
// two questions is excused only where the allies show that it does not change
// the answer.
type evidence struct {
	asked   *Question
	allies  []witness
	rivals  []rival
	novel   []int // the terms of asked that count and that no ally asked about
	onTopic bool  // some answer has a word of its question, as a stock reply has not
	grave   bool  // health, safety or law is at stake
	broad   bool  // many questions have had this answer, and it is not grave
}

const (
	// disagreeing is the agreement below which a neighbour is a rival.
	disagreeing = 0.2
	// broadAllies is how many allies make a topic well trodden.
	broadAllies = 6
	// contesting is the weight of rivals that makes a word theirs.
	contesting = 0.1
)

func newEvidence(q *Question, pl *panel) *evidence {
	e := &evidence{asked: q}
	for i, m := range pl.members {
		switch agreement := pl.agreement(0, i); {
		case agreement >= agreeing:
			e.allies = append(e.allies, witness{newPair(q, m.question), &m.answer})
			e.onTopic = e.onTopic || len(m.echoed) > 0
			e.grave = e.grave || m.answer.grave
		case agreement < disagreeing:
			e.rivals = append(e.rivals, rival{m.question, math.Exp(m.closeness - pl.members[0].closeness)})
		}
	}
	e.broad = len(e.allies) >= broadAllies && !e.grave
	for i, t := range q.terms {
		if t.counts() && !e.vouchedFor(t) {
			e.novel = append(e.novel, i)
		}
	}
	return e
}

func (e *evidence) someAlly(test func(witness) bool) bool { return slices.ContainsFunc(e.allies, test) }

// vouchedFor reports whether some ally's question holds t.
func (e *evidence) vouchedFor(t term) bool {
	return e.someAlly(func(w witness) bool { return w.stored.has(t) })
}

// answered reports whether some ally's answer holds t.
func (e *evidence) answered(t term) bool {
	return e.someAlly(func(w witness) bool { return w.answer.words.has(t.key) })
}

// contested reports whether rivals asked about t. In a broad topic, a remote one does not count.
func (e *evidence) contested(t term) bool {
	var weight float64
	for _, r := range e.rivals {
		if r.has(t) {
			weight += r.weight
		}
	}
	return weight > contesting || weight > 0 && !e.broad
}

// resembles reports whether a word's negation in an ally says something of the
// question. In a broad topic, it does only in much the same sentence.
func (e *evidence) resembles(w witness) bool {
	return !e.broad || len(w.added)+len(w.dropped) <= 2
}

// veto returns why the allies' answer, in any wording, may not suit the question.
func (e *evidence) veto() Reason {
	switch {
	case !e.onTopic:
		return LowSupport
	case e.changesPolarity():
		return Polarity
	case e.asksAnew():
		return QuestionWord
	case e.someAlly(witness.confusesName):
		return Name
	case e.someAlly(witness.reversesDirection):
		return Swapped
	case e.lacksCoreWord() || e.changesShade() || !e.broad && e.changesNuance():
		return ChangedWord
	}
	if veto := e.grammarVeto(); veto != pass {
		return veto
	}
	return e.noveltyVeto()
}

// changesPolarity reports whether the question, or one of its words, has a
// polarity that only its opposite has had among the allies.
func (e *evidence) changesPolarity() bool {
	alike := func(w witness) bool { return (w.stored.negations > 0) == (e.asked.negations > 0) }
	if !e.someAlly(alike) || e.someAlly(func(w witness) bool { return w.sameContent() && !alike(w) }) &&
		!e.someAlly(func(w witness) bool { return len(w.added) == 0 && alike(w) }) {
		return true
	}
	return e.flipsWord() || slices.ContainsFunc(e.novel, func(i int) bool {
		return e.someAlly(func(w witness) bool { return w.opposes(e.asked.terms[i]) })
	})
}

// flipsWord reports whether the allies that have some topic word of the question
// all have it with the other polarity.
func (e *evidence) flipsWord() bool {
	return slices.ContainsFunc(e.asked.terms, func(t term) bool {
		var same, flipped bool
		for _, w := range e.allies {
			if u, ok := w.stored.find(t); ok && t.isSpecific() {
				same = same || (t.marks^u.marks)&markNegated == 0
				flipped = flipped || (t.marks^u.marks)&markNegated != 0 && e.resembles(w)
			}
		}
		return flipped && !same
	})
}

// changesShade reports whether the question has a shade that no ally has, and
// that sets it against one.
func (e *evidence) changesShade() bool {
	unseen := e.asked.shades
	for _, w := range e.allies {
		unseen &^= w.stored.shades
	}
	return unseen != 0 && e.someAlly(func(w witness) bool { return (!e.broad || w.sameContent()) && w.contrasts(unseen) })
}

// changesNuance reports whether the question is an ally's own sentence but for a
// small word that no ally has, or that all have.
func (e *evidence) changesNuance() bool {
	return e.someAlly(func(w witness) bool {
		asked, stored := w.nuance()
		return slices.ContainsFunc(asked, func(t term) bool { return !e.someAlly(func(w witness) bool { return w.stored.says(t) }) }) ||
			slices.ContainsFunc(stored, func(t term) bool {
				return !t.counts() && !e.someAlly(func(w witness) bool { return !w.stored.says(t) })
			})
	})
}

// asksAnew reports whether the question asks for something, such as a time or
// a price, that no ally asked for.
func (e *evidence) asksAnew() bool {
	var known sense
	for _, w := range e.allies {
		senses := w.stored.senses
		known |= senses
		if senses&asks == 0 {
			known |= askHow
		}
		if senses&(asks|askWhat|askWhether) == 0 && senses&(speaker|mine) != 0 {
			known |= askWhy // whoever reports a problem wants to know why
		}
	}
	if !e.grave && e.asked.senses&past == 0 && known&(askWhen|askDuration) != 0 {
		known |= askWhen | askDuration
	}
	if !e.grave && known&askHow != 0 && e.asked.senses&(speaker|can) != 0 {
		known |= askWhere // "where do I" is "how do I"
	}
	wanted := e.asked.senses & asks
	return wanted&^known != 0 || wanted == 0 && known&askHow == 0
}

// lacksCoreWord reports whether every ally has a topic word that the question lacks.
func (e *evidence) lacksCoreWord() bool {
	return slices.ContainsFunc(e.allies[0].dropped, func(t term) bool {
		return t.isSpecific() && !e.someAlly(func(w witness) bool { return !w.stored.has(t) })
	})
}

// grammarVeto looks at allies that have the question's very words. If their
// grammar differs in a way that no ally shows to be harmless, that is the point
// of the question.
func (e *evidence) grammarVeto() Reason {
	unmatched := func(kind sense) bool {
		return !e.someAlly(func(w witness) bool { return (w.stored.senses^e.asked.senses)&kind == 0 })
	}
	for _, w := range e.allies {
		switch {
		case !w.sameContent():
		case w.stored.senses == e.asked.senses && len(w.stored.terms) == len(e.asked.terms) && w.exchangesWords():
			return Swapped
		case (w.swapsOwner() || !e.broad && w.differsInPerson()) && unmatched(persons):
			return Person
		case !e.broad && unmatched(past):
			return Tense
		}
	}
	return pass
}

// noveltyVeto objects to words that no ally asked about. In a broad topic,
// everyday words may be new; in a narrow one, a single one; in a grave one,
// none. A new condition counts for more.
func (e *evidence) noveltyVeto() Reason {
	var everyday, conditions int
	for _, i := range e.novel {
		t := e.asked.terms[i]
		answered := e.answered(t)
		switch {
		case !answered && e.contested(t):
			return Contested
		case t.class == vague:
		case t.class == literal || t.class == detail:
			return Literal
		case !e.asked.language.grammar, t.isSpecific() && (!e.broad || !e.extendsAlly()) && e.replacesWord(2):
			return ChangedWord
		case e.grave && t.isSpecific() && e.narrows(i):
			return Twist // an answer may name a risk without settling it
		case t.isSpecific() || answered:
		case e.qualifiesTopic(i) && e.addsAtMost(1):
			return Twist
		case e.replacesWord(1):
			return ChangedWord
		case e.asked.isConditional(i):
			conditions++
		default:
			everyday++
		}
	}
	if conditions > 1 || !e.broad && (conditions > 0 || everyday > 1) {
		return Twist
	}
	if everyday > 0 && (e.grave || !e.broad && e.someAlly(func(w witness) bool { return len(w.dropped) == 0 })) {
		return Twist
	}
	return pass
}

// extendsAlly reports whether the question holds all the topic words of some ally.
func (e *evidence) extendsAlly() bool {
	return e.someAlly(func(w witness) bool { return specific(w.dropped) == 0 && specific(w.stored.terms) > 1 })
}

// replacesWord reports whether the question is an ally's own sentence with a
// topic word replaced, and at most limit words changed.
func (e *evidence) replacesWord(limit int) bool {
	return e.someAlly(func(w witness) bool {
		return specific(w.dropped) > 0 && len(w.added) <= limit && len(w.dropped) <= limit && w.isSmallEdit()
	})
}

// vetoCandidate returns why one ally's wording of the answer may not be served.
func (e *evidence) vetoCandidate(k *Known) Reason {
	c := e.allies[slices.IndexFunc(e.allies, func(w witness) bool { return w.answer == &k.answer })]
	switch {
	case !c.sameLiterals() || e.changesDetail(c):
		return Literal
	case e.changesName(c):
		return Name
	case c.hasOpposites():
		return Polarity
	case c.answer.verdict != 0 && (!c.sameContent() || c.asked.negations != c.stored.negations):
		return Polarity // "yes" answers the question as it was put, and no other
	case len(c.added)+len(c.dropped) <= 2 && c.exchangesWords():
		return Swapped
	case e.isPersonal(c):
		return Personal
	case e.leavesUnanswered(c):
		return Twist
	default:
		return pass
	}
}

func (e *evidence) changesDetail(c witness) bool {
	// Beside a number, colour or day, the other words are likely slots too.
	return slices.ContainsFunc(c.dropped, isDetail) || specific(c.added) > 0 &&
		slices.ContainsFunc(e.asked.terms, func(t term) bool { return t.class == detail || t.class == literal })
}

func (e *evidence) changesName(c witness) bool {
	return slices.ContainsFunc(c.added, func(t term) bool {
		return isName(t) && (slices.ContainsFunc(c.dropped, isName) || !c.answer.words.has(t.key) && !e.vouchedFor(t))
	})
}

// isPersonal reports whether the candidate's answer may speak to something that
// only its own question said. A repeated word is harmless only if some other
// answer has it unprompted; outside a broad topic, even one that is not
// repeated must be known from elsewhere.
func (e *evidence) isPersonal(c witness) bool {
	return slices.ContainsFunc(c.dropped, func(t term) bool {
		if !t.isSpecific() {
			return false
		}
		var unprompted, elsewhere bool
		for _, w := range e.allies {
			if w.answer != c.answer {
				asked, said := w.stored.has(t), w.answer.words.has(t.key)
				unprompted, elsewhere = unprompted || said && !asked, elsewhere || asked || said
			}
		}
		return !elsewhere && !e.broad || !unprompted && (c.answer.partial || c.answer.words.has(t.key))
	})
}

// leavesUnanswered reports whether the question has a new topic word that the
// candidate's answer does not speak of. In a broad topic, any ally's answer will
// do, and one word may go unanswered if it is only another way to put things.
func (e *evidence) leavesUnanswered(c witness) bool {
	spare := e.broad
	for _, i := range e.novel {
		t := e.asked.terms[i]
		if !t.isSpecific() || c.answer.words.has(t.key) || e.broad && e.answered(t) {
			continue
		}
		if !spare || e.narrows(i) {
			return true
		}
		spare = false
	}
	return false
}

// narrows reports whether the new term i may make a special case of the topic.
// It may as a name, in a condition, beside a topic word, after a link ("for a
// pet"), as a state ("I am bankrupt"), or added to a question that is otherwise known.
func (e *evidence) narrows(i int) bool {
	t := e.asked.terms[i]
	state := i > 0 && e.asked.terms[i-1].sense == askWhether
	return isName(t) || state || e.asked.isConditional(i) || e.qualifiesTopic(i) ||
		t.sense&(from|with|at|purpose|by) != 0 || e.addsAtMost(2)
}

// qualifiesTopic reports whether term i stands beside a known topic word: "business account".
func (e *evidence) qualifiesTopic(i int) bool {
	terms := e.asked.terms
	isTopic := func(j int) bool { return j >= 0 && j < len(terms) && terms[j].isSpecific() && e.vouchedFor(terms[j]) }
	return isTopic(i-1) || isTopic(i+1)
}

// addsAtMost reports whether the question is some ally's, plus up to n words.
func (e *evidence) addsAtMost(n int) bool {
	return e.someAlly(func(w witness) bool { return len(w.dropped) == 0 && len(w.added) <= n })
}

// isConditional reports whether term i is in a clause such as "if …" or "while …".
func (q *Question) isConditional(i int) bool {
	step := -1
	if q.language.postfix {
		step = 1
	}
	for ; i >= 0 && i < len(q.terms) && q.terms[i].class != boundary; i += step {
		if q.terms[i].class == condition {
			return true
		}
	}
	return false
}
