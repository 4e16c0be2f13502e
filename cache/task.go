package cache

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
)

// instructionKey names a message's JSON literal or, without a role, a piece of
// a system prompt's text.
type instructionKey struct {
	role llm.Role
	text xxh3.Uint128
}

// instructionSeed keeps a tenant from making a text that is taken for another's.
var instructionSeed = rand.Uint64()

// treatsTextAsData looks for an instruction to work on the text, anywhere but
// in the question: "translate all I say" holds for the rest of a chat.
func (c *Cache) treatsTextAsData(req *llm.Request, question llm.Part) bool {
	for _, message := range req.Messages {
		check := match.MessageTreatsTextAsData
		if message.Role == llm.System {
			check = c.instructionsTreatTextAsData
		} else if message.Role != llm.User {
			continue
		}
		for _, part := range message.Parts {
			if part.Kind == llm.Text && string(part.Literal) != string(question.Literal) &&
				c.verdictOn(instructionKey{message.Role, xxh3.Hash128Seed(part.Literal, instructionSeed)}, func() bool { return check(part.Text()) }) {
				return true
			}
		}
	}
	return false
}

// instructionsTreatTextAsData remembers each piece of a system prompt too,
// since a clock or an id makes the whole new on every request.
func (c *Cache) instructionsTreatTextAsData(system string) bool {
	for piece := range match.Pieces(system) {
		if c.verdictOn(instructionKey{text: xxh3.HashString128Seed(piece, instructionSeed)}, func() bool { return match.InstructionsTreatTextAsData(piece) }) {
			return true
		}
	}
	return false
}

func (c *Cache) verdictOn(key instructionKey, judge func() bool) bool {
	isData, ok := c.instructions.Get(key)
	if !ok {
		isData = judge()
		c.instructions.Set(key, isData)
	}
	return isData
}
