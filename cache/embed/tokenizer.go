package embed

import (
	"io"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
	"golang.org/x/text/unicode/norm"

	"github.com/reprise-proxy/reprise/cache"
)

// maxTokenBytes is far above the mean length of a token in any script. It
// lets a huge text be refused unread.
const maxTokenBytes = 32

type tokenizer struct {
	pieces    *hftokenizer.Tokenizer
	unknown   int
	maxTokens int
	nfkc      bool
}

func newTokenizer(file io.Reader, maxTokens int) (*tokenizer, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	pieces, err := hftokenizer.NewFromContent(nil, content)
	if err != nil {
		return nil, err
	}
	unknown, err := pieces.SpecialTokenID(api.TokUnknown)
	return &tokenizer{pieces, unknown, maxTokens, maxTokens == 128}, err
}

func (t *tokenizer) tokenize(text string) ([]int, error) {
	if len(text) > t.maxTokens*maxTokenBytes {
		return nil, cache.ErrUnembeddable
	}
	if t.nfkc {
		text = norm.NFKC.String(text)
	}
	ids := t.pieces.Encode(text)
	unknown := 0
	for _, id := range ids {
		if id == t.unknown {
			unknown++
		}
	}
	if len(ids) > t.maxTokens || 2*unknown >= len(ids)-2 {
		return nil, cache.ErrUnembeddable
	}
	return ids, nil
}
