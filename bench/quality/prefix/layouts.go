package prefix

import (
	"encoding/json/jsontext"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// damage is what an application does that breaks its own prefix.
type damage struct {
	name                           string
	clock, shuffled, questionFirst bool
	// behindHistory lets the clock follow the history, by hand and in Reprise.
	behindHistory bool
	// clockInMessage puts the clock on top of the user's message, and not of
	// the system prompt.
	clockInMessage bool
}

var damages = []damage{
	{name: "none"},
	{name: "clock", clock: true},
	{name: "tools", shuffled: true},
	{name: "question", questionFirst: true},
	{name: "all", clock: true, shuffled: true, questionFirst: true},
	{name: "all, in message", clock: true, questionFirst: true, clockInMessage: true},
	{name: "all, behind", clock: true, shuffled: true, questionFirst: true, behindHistory: true},
}

func (d damage) appliesTo(w workload, p profile) bool {
	c := w.calls[0]
	switch d.name {
	case "tools":
		return len(c.tools) > 0
	case "question", "all, in message":
		return c.handbook != ""
	}
	return !d.behindHistory || p.lateSystem
}

func (d damage) clockOf(n int) string {
	if !d.clock {
		return ""
	}
	return "Current time: " + time.Date(2027, 1, 2, 9, 0, 7*n, 0, time.UTC).Format(time.RFC3339)
}

func paragraphs(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(text string) bool { return text == "" }), "\n\n")
}

// damaged lays out a workload's nth call as the application sends it.
func damaged(c call, n int, d damage, p profile) request {
	tools := slices.Clone(c.tools)
	if d.shuffled {
		rand.New(rand.NewPCG(1, uint64(n))).Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
	}
	history := slices.Clone(c.history)
	if last := &history[len(history)-1]; d.clockInMessage {
		last.Content = texts(paragraphs(d.clockOf(n), last.Content[0].Text, c.handbook))
		return p.request(tools, texts(c.system), history)
	} else if c.handbook != "" && d.questionFirst {
		last.Content = texts(paragraphs(last.Content[0].Text, c.handbook))
	} else if c.handbook != "" {
		last.Content = texts(paragraphs(c.handbook, last.Content[0].Text))
	}
	return p.request(tools, texts(paragraphs(d.clockOf(n), c.system)), history)
}

// marking says where a developer who knows the traffic puts markers.
type marking struct{ head, tail bool }

// byHand lays out the same call with everything static first.
func byHand(c call, n int, d damage, p profile, marks marking) request {
	system, history := texts(c.system), slices.Clone(c.history)
	last := &history[len(history)-1]
	last.Content = append(texts(c.handbook), last.Content...)
	clock := d.clockOf(n)
	if marks.head {
		p.mark(system)
		p.mark(last.Content[:len(texts(c.handbook))])
	}
	if marks.tail {
		p.mark(last.Content)
	}
	switch {
	case d.behindHistory:
		history = append(history, message{Role: "system", Content: texts(clock)})
	case d.clockInMessage:
		last.Content = append(last.Content, texts(clock)...)
	default:
		system = append(system, texts(clock)...)
	}
	r := p.request(c.tools, system, history)
	if marks.head && p.messagesFormat && len(r.Tools) > 0 {
		r.Tools[len(r.Tools)-1].CacheControl = ephemeral
	}
	return r
}

var (
	ephemeral = jsontext.Value(`{"type":"ephemeral"}`)
	explicit  = jsontext.Value(`{"mode":"explicit"}`)
)

// mark ends a cached prefix after the last of the parts.
func (p profile) mark(parts content) {
	switch {
	case len(parts) == 0:
	case p.caching == cacheControl:
		parts[len(parts)-1].CacheControl = ephemeral
	case p.caching == breakpoints:
		parts[len(parts)-1].Breakpoint = explicit
	}
}

func (p profile) request(tools []tool, system content, history []message) request {
	r := request{Model: p.model, MaxTokens: 1, Tools: tools, Messages: history}
	if len(system) > 0 {
		r.Messages = append([]message{{Role: "system", Content: system}}, history...)
	}
	if p.messagesFormat {
		return asMessages(r)
	}
	return r
}
