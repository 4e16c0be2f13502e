package llm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm/internal/schema"
)

// UnstorableError is a short fixed word that says why an answer is not stored.
type UnstorableError string

func (e UnstorableError) Error() string { return string(e) }

// CheckAnswer returns nil if the answer may be stored for this request, and
// otherwise an UnstorableError: the answer's own Unstorable, "schema" for output
// or arguments that are not what the request demands, or "uncheckable_schema".
// A client retries after such an answer, and must not get the same one again.
func (r *Request) CheckAnswer(a *Answer) error {
	if a.Unstorable != "" {
		return UnstorableError(a.Unstorable)
	}
	textIsOutput := true // not so beside a tool call or a refusal
	for _, message := range a.Messages {
		for _, part := range message.Parts {
			textIsOutput = textIsOutput && part.Kind != ToolCall && part.Kind != Refusal
			i := slices.IndexFunc(r.StrictTools, func(tool Field) bool { return tool.Name == part.ToolName })
			if part.Kind != ToolCall || i < 0 {
				continue
			}
			if err := checkSchema(r.StrictTools[i].Raw, cmp.Or(part.Text(), "{}")); err != nil {
				return err
			}
		}
	}
	if textIsOutput && r.OutputSchema != nil {
		return checkSchema(r.OutputSchema, a.Text)
	}
	return nil
}

func checkSchema(raw []byte, text string) error {
	switch err := schema.Check(raw, []byte(text)); {
	case errors.Is(err, schema.ErrUncheckable):
		return UnstorableError("uncheckable_schema")
	case err != nil:
		return UnstorableError("schema")
	}
	return nil
}
