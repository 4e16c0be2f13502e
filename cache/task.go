package cache

import (
	"math/rand/v2"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/prompt/task"
	"github.com/reprise-proxy/reprise/prompt/template"
)

// instructionSeed keeps a tenant from making a text that is taken for another's.
var instructionSeed = rand.Uint64()

// taskOf returns the sentence that sets work on the user's text, or "". It reads
// the whole conversation, since "translate all I say" holds for the rest of it.
func (c *Cache) taskOf(q *Query, prompt template.Prompt) string {
	if q.Scope.Match == MatchSemantic {
		return ""
	}
	if q.Request != q.given || c.opts.IgnoreContext != nil { // the keys leave out text that the model reads
		prompt = template.Split(q.Request, !c.opts.ExactPassages)
	}
	for _, text := range prompt.Texts {
		if sentence := c.taskIn(text); sentence != "" {
			return sentence
		}
	}
	return prompt.Examples()
}

// taskIn reads long instructions in stretches of lines, and remembers each. So
// a system prompt is read once, also if a clock in it keeps changing.
func (c *Cache) taskIn(text template.Text) string {
	const worthRemembering, linesInStretch = 256, 16
	if text.FromUser || len(text.Text) < worthRemembering {
		return text.Task()
	}
	var signs task.Signs
	start, end := 0, 0
	for line := range strings.Lines(text.Text) {
		// Where a stretch ends depends on its last line alone, and not on what stands before.
		end += len(line)
		if end < len(text.Text) && (end-start < worthRemembering || xxh3.HashString(line)%linesInStretch != 0) {
			continue
		}
		stretch := text.Text[start:end]
		key := xxh3.HashString128Seed(stretch, instructionSeed)
		found, known := c.instructions.Get(key)
		if !known {
			found = task.SignsIn(stretch)
			c.instructions.Set(key, found)
		}
		signs, start = signs|found, end
	}
	if !signs.SetTask() {
		return ""
	}
	return text.Task()
}

// Task returns the sentence that made the lookup treat the text as data, or "".
func (q *Query) Task() string {
	if q.subject == nil {
		return ""
	}
	return q.subject.task
}
