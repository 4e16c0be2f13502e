package table

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var (
	same     = Column{"same", "is_duplicate"}
	labelled = &Shape{Required: []Column{Question, same}, Optional: []Column{Answer}}
)

func read(file io.Reader) ([]string, error) {
	var rows []string
	for row, err := range Rows(file, labelled) {
		if err != nil {
			return nil, err
		}
		flag, err := row.Bool(same)
		if err != nil {
			return nil, err
		}
		rows = append(rows, fmt.Sprint(row.Text(Question), "=", flag))
	}
	return rows, nil
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	const clean = "text,same\n\"Hi, there\",true\n送料は？,false\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean":            clean,
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           utf16,
		"gzip":             zipped(clean),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":  strings.TrimSpace(clean),
		"title rows":       "Our \"best\" labels,\n\nsep=,\n" + clean,
		"semicolons":       "text;same\nHi, there;WAHR\n送料は？;FALSCH\n",
		"tabs":             "\ttext\tsame\n\tHi, there\t1\n\t送料は？\t0\n",
		"empty rows":       "text,same,,\n,,,\n\"Hi, there\",TRUE,,\n\n \n送料は？,No,,\n,,,\n",
		"other names":      "id, Is Duplicate , QUESTION\n1, yes, \"Hi, there\"\n2, n, 送料は？ \n",
		"two files joined": "text,same\n\"Hi, there\",true\n\ufefftext,same\n送料は？,false\n",
		"fenced table":     "```csv\n" + clean + "```\n",
		"remarks":          "```\n# labels\n{\"text\":\"Hi, there\",\"same\":1}\n// more\n{\"text\":\"送料は？\",\"same\":0}\n```",
		"JSON Lines":       "\n{\"Text\":\"Hi, there\",\"same\":true}\r\n\n{\"same\":\"0\",\"text\":\"\\u9001料は？\",\"answer\":null}",
	} {
		rows, err := read(iotest.OneByteReader(strings.NewReader(file)))
		require.NoError(t, err, name)
		assert.Equal(t, []string{"Hi, there=true", "送料は？=false"}, rows, name)
	}
}

func TestAnErrorNamesTheLineAndTheCauseAndNoText(t *testing.T) {
	whole := zipped("text,same\n" + strings.Repeat("secret,1\n", 10))
	for file, want := range map[string]string{
		"":                                       "no rows",
		"text,same\n,\n":                         "no rows",
		"\nsecret,1\n":                           `line 2: found no header row here or below; it needs the columns "text,same"`,
		"title\ntext,same\n\"a\nb\",1\nsecret,2": `line 5: "same" must be true or false`,
		"text,same\r\n\r\nsecret,\r\n":           `line 3: "same" is empty`,
		"same,text,\n1,hi, secret\n":             "line 2: the row has more cells",
		"text,same\n\"secret,1\nb,0\n":           "line 2: a quote is out of place",
		"text,same\na,1\nsecr\xe9t,1\n":          "line 3: this is not UTF-8",
		"text,question,same\n":                   `line 1: both "text" and "question"`,
		"{\"text\":\"a\",\"same\":1}\n{\"secret": "line 2: this is not one whole JSON object",
		`{"text":"secret"}`:                      "line 1: the object needs the fields",
		`[{"text":"secret","same":1}]`:           "line 1: this is a JSON array",
		whole[:len(whole)-6]:                     "unexpected EOF",
	} {
		_, err := read(strings.NewReader(file))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	_, err := read(strings.NewReader(strings.Repeat("x", maxLine+1)))
	assert.ErrorContains(t, err, "line 1: the line is longer than 64 MB")
}

func TestAnyTextSurvivesAnySeparator(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{",", ";", "\t", "|", "\"", "\n", " ", "é", "語", "{", strings.Repeat("long", 2000)}
	for _, separator := range ",;\t|" {
		var file bytes.Buffer
		records, want := [][]string{{"text", "same"}}, []string{}
		for range 100 {
			text := "<"
			for range random.IntN(8) {
				text += pieces[random.IntN(len(pieces))]
			}
			records, want = append(records, []string{text + ">", "1"}), append(want, text+">=true")
		}
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = separator, true
		require.NoError(t, w.WriteAll(records))
		rows, err := read(&file)
		require.NoError(t, err)
		assert.Equal(t, want, rows)
	}
}
