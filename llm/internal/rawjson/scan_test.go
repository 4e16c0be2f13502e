package rawjson

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, -0.5e+3, true, null, {}], "b\"": "x y\\", "c":"\ud83d\ude00\ud83d"} `, `[1,]`, `{"a":1,}`, `01`, `-`, `1.`, `1e`, `"\x"`, `"\u12g4"`, `nul`, `"" `, `{"a" 1}`,
		"\"0123456789\x1f0123456789\"", "\"!#[]\x7f\x80\xa2\xdc\xff 0123456789\"", "[1\x00]",
		`"\\u0041\u005cn\u0022\/\u000A\u001F\ud83d\uDE00\ud83d\u0041"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if err != nil && strings.Contains(err.Error(), "nested") {
			return
		}
		require.Equal(t, json.Valid(text), err == nil, "%v", err)
		if err == nil {
			var want bytes.Buffer
			require.NoError(t, json.Compact(&want, text))
			require.Equal(t, want.String(), string(Compact(text)))
			require.Equal(t, want.String(), rebuild(v))
			require.Equal(t, string(Respell(text)), string(v.Respell(text)))
			if v.IsString() {
				respelled, err := Parse(Respell(text))
				require.NoError(t, err)
				require.Equal(t, v.Text(), respelled.Text())
			}
		}
	})
}

// rebuild writes a value from its index alone.
func rebuild(v Value) string {
	var children []string
	for child := range v.All() {
		if v.IsObject() {
			children = append(children, `"`+string(child.Name())+`":`+rebuild(child))
		} else {
			children = append(children, rebuild(child))
		}
	}
	raw := string(v.Raw())
	if v.IsObject() || v.IsArray() {
		return raw[:1] + strings.Join(children, ",") + raw[len(raw)-1:]
	}
	return raw
}

func TestEveryByteAtEveryOffsetOfAStringIsJudgedRightly(t *testing.T) {
	for c := range 256 {
		for at := 1; at < 70; at++ {
			text := []byte(`"` + strings.Repeat("a", 70) + `"`)
			text[at] = byte(c)
			_, err := Parse(text)
			require.Equal(t, json.Valid(text), err == nil, "%q", text)
		}
	}
}

func TestEveryEscapeOfACharacterIsRespelledAsTheStandardLibraryWritesIt(t *testing.T) {
	for r := rune(0); r <= unicode.MaxRune; r += 1 + r/512 {
		if utf16.IsSurrogate(r) {
			continue
		}
		want, err := jsontext.AppendQuote(nil, string(r))
		require.NoError(t, err)
		for _, format := range []string{`\u%04x`, `\u%04X`} {
			escaped := []byte(`"`)
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, format, unit)
			}
			require.Equal(t, string(want), string(Respell(append(escaped, '"'))))
		}
	}
}

func TestATextWithTooManyValuesIsCheckedButNotIndexed(t *testing.T) {
	list := "[" + strings.Repeat("0,", maxValues)
	_, err := Parse([]byte(list + "0]"))
	require.ErrorIs(t, err, ErrTooLarge)
	_, err = Parse([]byte(list))
	require.ErrorContains(t, err, "unexpected end")
}

func BenchmarkParse(b *testing.B) {
	text := []byte(`{"content":"` + strings.Repeat(`The office said \"high tide is at noon\", and the ferry waited for it.\n満潮は一日に二回ある。\n`, 950) + `"}`)
	b.Run("rawjson", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			if _, err := Parse(text); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			if !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
				b.Fatal("invalid")
			}
		}
	})
}
