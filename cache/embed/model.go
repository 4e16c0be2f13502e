package embed

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/reprise-proxy/reprise/cache/embed/internal/bert"
)

// spec pins a model to its bytes, so that its name always means the same vectors.
type spec struct {
	name, revision     string
	tokenizer, weights modelFile
	layers, maxTokens  int
}

type modelFile struct {
	name, sha256 string
	size         int64
}

var englishSpec = spec{
	name:      English,
	revision:  "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
	tokenizer: modelFile{"tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037", 466247},
	weights:   modelFile{"model.safetensors", "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db", 90868376},
	layers:    6,
	maxTokens: 256,
}

var multilingualSpec = spec{
	name:      Multilingual,
	revision:  "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
	tokenizer: modelFile{"tokenizer.json", "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8", 9081518},
	weights:   modelFile{"model.safetensors", "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b", 470641600},
	layers:    12,
	maxTokens: 128,
}

// cost estimates the work of embedding a text, in tokens times layers.
func (s spec) cost(text string) int {
	const bytesPerToken, marks = 4, 2
	return min(len(text)/bytesPerToken+marks, s.maxTokens) * s.layers
}

func (s spec) files() []modelFile { return []modelFile{s.tokenizer, s.weights} }

// model is a loaded model. All but Close is safe for concurrent use.
type model interface {
	// tokenize returns cache.ErrUnembeddable for a text that encode would misread.
	tokenize(text string) ([]Token, error)
	encode(tokens []Token) (bert.States, error)
	io.Closer
}

var errChanged = errors.New("the model's file changed while in use")

type miniLM struct {
	*tokenizer
	encoder *bert.Encoder
	weights *checkedFile
}

// loadMiniLM takes over the weights file if it succeeds.
func loadMiniLM(s spec, vocabulary, weights *checkedFile) (*miniLM, error) {
	tokenizer, err := newTokenizer(io.NewSectionReader(vocabulary, 0, s.tokenizer.size), s.maxTokens)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", vocabulary.Name(), err)
	}
	encoder, err := bert.Load(weights, s.layers, s.maxTokens)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", weights.Name(), err)
	}
	return &miniLM{tokenizer, encoder, weights}, nil
}

func (m *miniLM) encode(tokens []Token) (bert.States, error) {
	ids := make([]int, len(tokens))
	for i, token := range tokens {
		ids[i] = token.ID
	}
	states, err := m.encoder.Encode(ids)
	// The encoder has just read word embeddings from the file.
	if m.weights.changed() {
		return bert.States{}, errChanged
	}
	return states, err
}

func (m *miniLM) Close() error { return m.weights.Close() }

// checkedFile is an open file that had the right checksum.
type checkedFile struct {
	*os.File
	checked os.FileInfo
}

func (f *checkedFile) changed() bool {
	now, err := f.Stat()
	return err != nil || now.Size() != f.checked.Size() || !now.ModTime().Equal(f.checked.ModTime())
}

// catchPanic, when deferred, turns a panic into an error.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the embedder panicked: %v", cause)
	}
}
