package embed

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// charMap is a SentencePiece model's own normalisation: a double-array trie
// from characters to their replacements. It is close to NFKC, but treats
// joiners, control characters and some Japanese marks differently.
type charMap struct {
	nodes        []uint32
	replacements string // each ends in a zero byte
}

func parseCharMap(encoded string) (*charMap, error) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(raw) < 4 || int64(binary.LittleEndian.Uint32(raw)) > int64(len(raw)-4) {
		return nil, errors.New("malformed character map")
	}
	size := binary.LittleEndian.Uint32(raw)
	m := &charMap{nodes: make([]uint32, size/4), replacements: string(raw[4+size:])}
	_, err = binary.Decode(raw[4:], binary.LittleEndian, m.nodes)
	return m, err
}

// apply follows Python's tokenizers: a character and its marks are looked up
// together if they are short, and otherwise one by one.
func (m *charMap) apply(text string) string {
	const maxCluster = 5
	var out strings.Builder
	for text != "" {
		cluster := firstCluster(text)
		text = text[len(cluster):]
		if replacement, ok := m.find(cluster); ok && len(cluster) <= maxCluster {
			out.WriteString(replacement)
			continue
		}
		for _, r := range cluster {
			if replacement, ok := m.find(string(r)); ok {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

// firstCluster returns the first character with the marks that attach to it.
func firstCluster(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if unicode.In(first, unicode.Cc, unicode.Cf) {
		return text[:size]
	}
	for i, r := range text[size:] {
		if r != '\u200d' && !unicode.In(r, unicode.M, unicode.Other_Grapheme_Extend) {
			return text[:size+i]
		}
	}
	return text
}

// find returns the replacement of the shortest prefix of key that has one.
func (m *charMap) find(key string) (string, bool) {
	const labelBits, leafBit, valueBits = 1<<31 | 0xff, 1 << 8, 1<<31 - 1
	offset := func(node uint32) uint32 { return node >> 10 << (node & (1 << 9) >> 6) }
	at := offset(m.nodes[0])
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		node := m.nodes[at]
		if node&labelBits != uint32(key[i]) {
			break
		}
		at ^= offset(node)
		if node&leafBit != 0 {
			replacement, _, _ := strings.Cut(m.replacements[m.nodes[at]&valueBits:], "\x00")
			return replacement, true
		}
	}
	return "", false
}
