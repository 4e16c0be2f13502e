package embed

import (
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
)

// maxTokenBytes is far above the mean length of a token in any script. It
// lets a huge text be refused unread.
const maxTokenBytes = 32

type tokenizer struct {
	// normalize does what Python's tokenizers do and hftokenizer leaves out.
	normalize func(string) string
	pieces    *hftokenizer.Tokenizer
	unknownID int
	maxTokens int
}

// newTokenizer reads a tokenizer.json.
func newTokenizer(file io.Reader, maxTokens int) (*tokenizer, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	t := &tokenizer{normalize: cleanInvisible, maxTokens: maxTokens}
	if encoded := gjson.GetBytes(content, "normalizer.precompiled_charsmap"); encoded.Exists() {
		table, err := parseCharMap(encoded.Str)
		if err != nil {
			return nil, err
		}
		t.normalize = table.apply
	}
	if t.pieces, err = hftokenizer.NewFromContent(nil, content); err != nil {
		return nil, err
	}
	if t.unknownID, err = t.pieces.SpecialTokenID(api.TokUnknown); err != nil {
		return nil, err
	}
	return t, t.pieces.With(api.EncodeOptions{AddSpecialTokens: true, IncludeSpans: true})
}

func cleanInvisible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
		case unicode.In(r, unicode.Cf, unicode.Co):
			return -1
		case unicode.In(r, unicode.Zl, unicode.Zp):
			return ' '
		}
		return r
	}, text)
}

func (t *tokenizer) tokenize(text string) ([]Token, error) {
	if len(text) > t.maxTokens*maxTokenBytes || !utf8.ValidString(text) {
		return nil, cache.ErrUnembeddable
	}
	text = strings.Clone(t.normalize(text)) // or a token may keep a whole request alive
	pieces := t.pieces.EncodeWithAnnotations(text)
	if len(pieces.IDs) > t.maxTokens || t.mostlyUnknown(text, pieces) {
		return nil, cache.ErrUnembeddable
	}
	tokens := make([]Token, len(pieces.IDs))
	for i, span := range pieces.Spans {
		tokens[i].ID = pieces.IDs[i]
		if 0 <= span.Start && span.Start < span.End && span.End <= len(text) {
			tokens[i].Text = text[span.Start:span.End]
		}
	}
	return tokens, nil
}

// mostlyUnknown counts characters as well as tokens, since one unknown token
// can stand for a whole sentence.
func (t *tokenizer) mostlyUnknown(text string, tokens api.AnnotatedEncoding) bool {
	words := tokens.IDs[1 : len(tokens.IDs)-1] // without the start and end marks
	if !slices.Contains(words, t.unknownID) {
		return len(words) == 0
	}
	unknownTokens, unknownCharacters := 0, 0
	for i, id := range tokens.IDs {
		if id == t.unknownID {
			unknownTokens++
			unknownCharacters += characters(text[tokens.Spans[i].Start:tokens.Spans[i].End])
		}
	}
	return 2*unknownTokens >= len(words) || 2*unknownCharacters >= characters(text)
}

func characters(text string) int { return utf8.RuneCountInString(text) - strings.Count(text, " ") }
