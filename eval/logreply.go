package eval

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

// response is what the provider said to a call, as far as the log tells.
type response struct {
	// body is nil if the call failed.
	body []byte
	// text is empty if the log has no answer in words.
	text string
	// missing marks a placeholder, and counted a usage that the log did not give.
	missing, counted bool
}

func (c *call) response(req *llm.Request) response {
	format := c.api.format
	answer, isReply := c.parseReply()
	switch {
	case isReply && answer == nil:
		return response{}
	case isReply && (answer.Usage.Input > 0 || answer.ExactOnly || answer.Unstorable != ""):
		return response{body: answer.Body, text: answer.Text}
	}
	r := response{text: c.reply, missing: c.reply == "", counted: true}
	if isReply {
		r.text = answer.Text
	}
	counter := budget.CounterFor(req.Model)
	usage := llm.Usage{Output: counter.Text(r.text)}
	for _, message := range req.Messages {
		usage.Input += counter.Message(message)
	}
	for _, tool := range req.Tools {
		usage.Input += counter.Text(string(tool.Raw))
	}
	if r.missing {
		r.body = format.TextAnswer(req.Model, Placeholder(string(c.body)), usage)
	} else {
		r.body = format.TextAnswer(req.Model, r.text, usage)
	}
	return r
}

// parseReply tells a provider's reply from an answer's bare text, which may be
// JSON too. A reply that failed or broke off has no Answer.
func (c *call) parseReply() (answer *llm.Answer, isReply bool) {
	if strings.HasPrefix(c.reply, "data:") || strings.HasPrefix(c.reply, "event:") {
		return assemble(c.api.format, c.reply), true
	}
	has := func(field string) bool { return gjson.Get(c.reply, field).Exists() }
	if !strings.HasPrefix(c.reply, "{") || (!has("choices") && !has("object") && !has("usage") && !has("stop_reason") && !has("error")) {
		return nil, false
	}
	if answer, err := c.api.format.ParseAnswer([]byte(c.reply)); err == nil {
		return answer, true
	}
	return nil, true
}

func assemble(format llm.Format, stream string) *llm.Answer {
	assembler := format.NewAssembler()
	events := llm.NewEventReader(strings.NewReader(stream+"\n\n"), len(stream)+2)
	for event, err := events.Next(); err == nil; event, err = events.Next() {
		assembler.Add(event)
	}
	if answer, err := assembler.Answer(); err == nil {
		return answer
	}
	return nil
}
