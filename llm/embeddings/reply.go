package embeddings

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Vector is an embedding as it is stored, which gives back exactly the
// numbers that the provider sent. Its first byte says which form follows.
type Vector []byte

const (
	packed  = 'p' // little-endian float32s, as they came in base64
	decimal = 'd' // a JSON list, as it came: its digits may not be a float32's
)

// Width returns the number of dimensions.
func (v Vector) Width() int {
	if v[0] == packed {
		return len(v) / 4
	}
	return bytes.Count(v, []byte(",")) + 1
}

// Reply is a successful reply.
type Reply struct {
	Model   string
	Vectors []Vector // in the order of the inputs
	Tokens  int      // billed for the whole batch
}

// ErrBadReply reports a reply that lacks one good vector for each input.
var ErrBadReply = errors.New("the reply does not hold one vector for each input")

// ParseReply reads a reply with status 200 to a request with that many inputs.
func ParseReply(body []byte, inputs int) (*Reply, error) {
	// A batch holds millions of numbers, too many to index.
	var parsed struct {
		Model string `json:"model"`
		Data  []struct {
			Index     *int           `json:"index"`
			Embedding jsontext.Value `json:"embedding"`
		} `json:"data"`
		Usage struct {
			Prompt int `json:"prompt_tokens"`
			Total  int `json:"total_tokens"`
		} `json:"usage"`
		Error any `json:"error"`
	}
	if json.Unmarshal(body, &parsed, jsontext.AllowInvalidUTF8(true)) != nil || parsed.Error != nil || len(parsed.Data) != inputs {
		return nil, ErrBadReply
	}
	reply := &Reply{Model: parsed.Model, Vectors: make([]Vector, inputs), Tokens: max(parsed.Usage.Prompt, parsed.Usage.Total, 0)}
	for index, item := range parsed.Data {
		if item.Index != nil { // Gemini leaves out an index of 0
			index = *item.Index
		}
		vector := readVector(item.Embedding)
		if vector == nil || index < 0 || index >= inputs || reply.Vectors[index] != nil {
			return nil, ErrBadReply
		}
		reply.Vectors[index] = vector
	}
	return reply, nil
}

// readVector returns nil for anything but one or more finite float32s.
func readVector(embedding jsontext.Value) Vector {
	var vector Vector
	switch embedding.Kind() {
	case '[':
		vector = append(Vector{decimal}, rawjson.Compact(embedding)...)
	case '"':
		var floats []byte
		if json.Unmarshal(embedding, &floats) != nil {
			return nil
		}
		vector = append(Vector{packed}, floats...)
	}
	if _, ok := vector.floats(); !ok {
		return nil
	}
	return vector
}

// floats returns the vector as little-endian float32s, if it is a valid one.
func (v Vector) floats() (floats []byte, ok bool) {
	switch {
	case len(v) > 1 && v[0] == packed && len(v)%4 == 1:
		for i := 1; i < len(v); i += 4 {
			if f := floatAt(v, i); math.IsNaN(f) || math.IsInf(f, 0) {
				return nil, false
			}
		}
		return v[1:], true
	case len(v) > len("d[]") && v[0] == decimal:
		for number := range bytes.SplitSeq(v[2:len(v)-1], []byte(",")) {
			f, err := strconv.ParseFloat(string(number), 32)
			if err != nil {
				return nil, false
			}
			floats = binary.LittleEndian.AppendUint32(floats, math.Float32bits(float32(f)))
		}
		return floats, true
	}
	return nil, false
}

func floatAt(floats []byte, i int) float64 {
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(floats[i:])))
}

// appendJSON appends the vector's JSON in the form asked for.
func (v Vector) appendJSON(out []byte, asBase64 bool) []byte {
	if !asBase64 && len(v) > 0 && v[0] == decimal {
		return append(out, v[1:]...)
	}
	floats, _ := v.floats()
	if asBase64 {
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), floats), '"')
	}
	out = append(out, '[')
	for i := 0; i < len(floats); i += 4 {
		if i > 0 {
			out = append(out, ',')
		}
		// All the digits, so that a client that reads float64s gets the number
		// that it would have decoded from base64.
		out = strconv.AppendFloat(out, floatAt(floats, i), 'g', -1, 64)
	}
	return append(out, ']')
}

// Body writes the reply, each vector with its own index. A batch can take a
// hundred megabytes, so it is written in place, in a buffer sized by the first.
func (r *Reply) Body(asBase64 bool) []byte {
	out := []byte(`{"object":"list","data":[`)
	for i, vector := range r.Vectors {
		if i == 1 {
			out = slices.Grow(out, (len(out)+len(out)/16)*len(r.Vectors))
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = fmt.Appendf(out, `{"object":"embedding","index":%d,"embedding":`, i)
		out = append(vector.appendJSON(out, asBase64), '}')
	}
	return fmt.Appendf(out, `],"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%[2]d}}`, wire.Quote(r.Model), r.Tokens)
}
