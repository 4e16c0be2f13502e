package fake

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
)

const (
	defaultDimensions = 1536
	maxDimensions     = 3072
)

// word takes each character as a word in scripts that use no spaces.
var word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{Latin}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hangul}\p{N}]+`)

// Vector returns the unit vector that the provider gives for an input. Texts
// that share words are near each other, and no two texts are at one point.
func Vector(input string, dimensions int) []float32 {
	sum := make([]float64, dimensions)
	add := func(text string, weight float64) {
		hash := fnv.New64a()
		hash.Write([]byte(text))
		random := rand.New(rand.NewPCG(hash.Sum64(), 0))
		for i := range sum {
			sum[i] += weight * random.NormFloat64()
		}
	}
	for _, w := range word.FindAllString(strings.ToLower(input), -1) {
		add(w, 1)
	}
	add("\x00"+input, 0.05)

	var squares float64
	for _, x := range sum {
		squares += x * x
	}
	vector := make([]float32, dimensions)
	for i, x := range sum {
		vector[i] = float32(x / math.Sqrt(squares))
	}
	return vector
}

func embeddingsBody(req *Request, r Reply) body {
	var data []string
	for i, input := range req.Inputs {
		vector := Vector(input, cmp.Or(req.fields.Dimensions, defaultDimensions))
		data = append(data, fmt.Sprintf(`{"object":"embedding","index":%d,"embedding":%s}`,
			i, encodeVector(vector, req.fields.EncodingFormat)))
	}
	return plain(fmt.Sprintf(`{"object":"list","data":[%s],"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%[3]d}}`,
		strings.Join(data, ","), quote(req.Model), r.Usage.Input))
}

// encodeVector ignores errors because finite floats always encode.
func encodeVector(vector []float32, format string) string {
	if format == "base64" {
		raw, _ := binary.Append(nil, binary.LittleEndian, vector)
		return quote(base64.StdEncoding.EncodeToString(raw))
	}
	floats, _ := json.Marshal(vector)
	return string(floats)
}
