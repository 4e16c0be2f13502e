package match

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// normalise folds width and composes accents. NFKC would go too far: it turns
// 2³ into 23. Bytes that are not UTF-8 stay as they are, and so stay distinct.
func normalise(text string) string {
	var folded strings.Builder
	copied, composed := 0, true
	for i, r := range text {
		if isNormal(r) {
			continue
		}
		plain := plainForm(r)
		composed = composed && isNormal(plain)
		if plain == r {
			continue
		}
		folded.Grow(len(text) - copied)
		folded.WriteString(text[copied:i])
		if plain != invisible {
			folded.WriteRune(plain)
		}
		copied = i + utf8.RuneLen(r)
	}
	if copied > 0 {
		folded.WriteString(text[copied:])
		text = folded.String()
	}
	if composed {
		return text
	}
	return norm.NFC.String(text)
}

// isNormal knows the commonest runes that neither fold nor combine.
func isNormal(r rune) bool {
	return r < utf8.RuneSelf || isHiragana(r) || isKatakana(r) || isCommonHan(r) || isHangul(r) || r == '、' || r == '。' || r == '「' || r == '」'
}

// invisible is the plain form of a rune that is left out.
const invisible = -1

func plainForm(r rune) rune {
	switch r {
	case '’', '‘':
		return '\''
	case '“', '”':
		return '"'
	case '\u200b', '\ufeff', '\ufe0f':
		return invisible
	default:
		return cmp.Or(width.LookupRune(r).Folded(), r)
	}
}
