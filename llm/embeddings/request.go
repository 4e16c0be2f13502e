// Package embeddings is the wire format of OpenAI's Embeddings API. It takes a
// batch apart, so that each input can be cached by itself, and puts the reply
// together again.
package embeddings

import (
	"io"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// MaxInputs is the provider's limit on a batch. A larger one is passed whole.
const MaxInputs = 2048

// Request is a parsed request. Its byte slices may point into Body.
type Request struct {
	Body  []byte
	Model string
	// Inputs holds each input's JSON, a string or a list of tokens. With the
	// context and Identity, those bytes are its key.
	Inputs [][]byte
	// Base64 is set when the client wants its vectors in that form.
	Base64 bool

	// User, Identity and Uncacheable are as in llm.Request.
	User, Identity, Uncacheable string

	common *llm.Request
}

// Parse reads a request. It returns a *llm.SyntaxError for a body that is not
// JSON. Valid JSON of a shape that it does not know comes back Uncacheable.
func Parse(body []byte) (*Request, error) {
	common, err := wire.ParseRequest(nil, body, func(_ *llm.Request, member rawjson.Value) bool {
		return string(member.Name()) == "input" || string(member.Name()) == "encoding_format"
	})
	if err != nil {
		return nil, err
	}
	inputs, encoding := readInputs(common.Source.Get("input")), common.Source.Get("encoding_format")
	wire.Pass(common, len(inputs) == 0 || common.Stream, "shape")
	wire.Pass(common, len(inputs) > MaxInputs, "size")
	wire.Pass(common, encoding.IsSet() && !encoding.Is("float") && !encoding.Is("base64"), "encoding_format")
	// Other vendors' options make a vector something other than float32s, or
	// make it depend on the rest of the batch.
	for _, name := range []string{"late_chunking", "output_dtype", "embedding_type", "embed_dtype", "endianness"} {
		wire.Pass(common, wire.IsOn(common.Source.Get(name)), "option")
	}
	return &Request{
		Body: common.Body, Model: common.Model, Inputs: inputs, Base64: encoding.Is("base64"),
		User: common.User, Identity: common.Identity, Uncacheable: common.Uncacheable, common: common,
	}, nil
}

// readInputs returns nothing unless all inputs are of one kind, and none is
// empty: the provider would refuse the whole batch.
func readInputs(input rawjson.Value) [][]byte {
	if isText(input) {
		return [][]byte{input.Respell(input.Raw())}
	}
	if isTokens(input) {
		return [][]byte{rawjson.Compact(input.Raw())}
	}
	if !input.IsArray() {
		return nil
	}
	var inputs [][]byte
	texts := input.First().IsString()
	for element := range input.All() {
		switch {
		case texts && isText(element):
			inputs = append(inputs, element.Respell(element.Raw()))
		case !texts && isTokens(element):
			inputs = append(inputs, rawjson.Compact(element.Raw()))
		default:
			return nil
		}
	}
	return inputs
}

func isText(v rawjson.Value) bool { return v.IsString() && !v.IsEmpty() }

func isTokens(v rawjson.Value) bool {
	for token := range v.All() {
		if _, isNumber := token.Float(); !isNumber {
			return false
		}
	}
	return v.IsArray() && !v.IsEmpty()
}

// WriteContext writes all but the inputs that can change a vector, to a hash:
// the model, dimensions and unknown members, but not the encoding or the user.
func (r *Request) WriteContext(w io.Writer) { r.common.WriteContext(w) }

// Subset returns the body of a request for the inputs at those positions, in
// that order, and in the client's own encoding.
func (r *Request) Subset(positions []int) []byte {
	whole := len(positions) == len(r.Inputs)
	inputs := make([][]byte, len(positions))
	for i, position := range positions {
		inputs[i], whole = r.Inputs[position], whole && position == i
	}
	if whole {
		return r.Body
	}
	return wire.Set(r.common.Source, wire.Raw("input", wire.Array(inputs...)))
}
