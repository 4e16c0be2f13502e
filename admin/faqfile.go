package admin

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/internal/table"
)

// FAQRow is a question with its answer.
type FAQRow struct {
	Line     int    `json:"line,omitzero" doc:"Names the row in an error."`
	Sheet    string `json:"sheet,omitzero" doc:"Likewise."`
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

func (r FAQRow) place() string { return table.Row{Line: r.Line, Sheet: r.Sheet}.Place() }

var (
	// Errors call a column by its first name.
	questionColumn = slices.Concat(table.Column{"question", "questions", "q", "pertanyaan", "質問"}, table.Question)
	answerColumn   = slices.Concat(table.Answer, table.Column{"answers", "a", "jawaban", "回答"})
	faqShape       = &table.Shape{Required: []table.Column{questionColumn, answerColumn}, Sparse: true}
)

// ReadFAQ reads a spreadsheet or JSON Lines of questions and answers. It also
// returns the places of the rows that it took for the titles of sections.
func ReadFAQ(file io.Reader) (rows []FAQRow, sections []string, err error) {
	for row, err := range table.Sheet(file, faqShape) {
		if err != nil {
			return nil, nil, err
		}
		question, answer := strings.ToValidUTF8(row.Text(questionColumn), "\ufffd"), strings.ToValidUTF8(row.Text(answerColumn), "\ufffd")
		switch {
		case answer == "" && row.JSON == nil && isTitle(question):
			sections = append(sections, row.Place())
		case question == "":
			return nil, nil, row.Errorf(`"question" is empty; fill it in or remove the row`)
		case answer == "":
			return nil, nil, row.Errorf(`"answer" is empty; fill it in or remove the row`)
		default:
			for _, wording := range wordingsIn(question) {
				rows = append(rows, FAQRow{row.Line, row.Sheet, wording, answer})
			}
		}
	}
	if len(rows) == 0 {
		return nil, nil, table.ErrEmpty
	}
	return rows, sections, nil
}

// isTitle finds a short text that is no question and no sentence.
func isTitle(text string) bool {
	const maxTitleWords, maxTitleLetters = 6, 60
	last, _ := utf8.DecodeLastRuneInString(text)
	return len(strings.Fields(text)) <= maxTitleWords && utf8.RuneCountInString(text) <= maxTitleLetters &&
		!strings.ContainsAny(text, "?？") && !strings.ContainsRune(".。か", last)
}

// wordingsIn splits a cell that has a whole question on each line.
func wordingsIn(cell string) (wordings []string) {
	for line := range strings.Lines(cell) {
		if line = strings.TrimSpace(line); strings.HasSuffix(line, "?") || strings.HasSuffix(line, "？") {
			wordings = append(wordings, line)
		} else if line != "" {
			return []string{cell}
		}
	}
	return wordings
}

// distinctRows drops repeats, and refuses a question with two answers.
func distinctRows(rows []FAQRow) (distinct []FAQRow, err error) {
	seen := map[string]FAQRow{}
	for i, row := range rows {
		row.Line = cmp.Or(row.Line, i+1)
		switch earlier, repeated := seen[row.Question]; {
		case strings.TrimSpace(row.Question) == "" || strings.TrimSpace(row.Answer) == "":
			return nil, invalid("%s: the question or the answer is empty", row.place())
		case !repeated:
			seen[row.Question], distinct = row, append(distinct, row)
		case earlier.Answer != row.Answer:
			return nil, invalid("%s: %s has the same question with another answer; keep one", row.place(), earlier.place())
		}
	}
	return distinct, nil
}
