package cache

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/prompt/template"
)

// instructionKey names a text that was read for a task.
type instructionKey struct {
	fromUser bool
	text     xxh3.Uint128
}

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
		if task := c.taskIn(text); task != "" {
			return task
		}
	}
	return ""
}

// taskIn remembers which long texts set no task, as most system prompts do.
func (c *Cache) taskIn(text template.Text) string {
	const worthRemembering = 256
	key := instructionKey{text.FromUser, xxh3.HashString128Seed(text.Text, instructionSeed)}
	if _, harmless := c.instructions.Get(key); harmless {
		return ""
	}
	task := text.Task()
	if task == "" && len(text.Text) >= worthRemembering {
		c.instructions.Set(key, true)
	}
	return task
}

// Task returns the sentence that made the lookup treat the text as data, or "".
func (q *Query) Task() string {
	if q.subject == nil {
		return ""
	}
	return q.subject.task
}
