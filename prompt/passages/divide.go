package passages

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// shortBytes is the length under which a paragraph may be a title, or a stray
// line of the template.
const shortBytes = 100

// divide cuts the lines of a region into passages: at blank lines, rules and
// numbers, or else at every line. Unless the region is closed, what may be
// template is left off its two ends.
func divide(text string, lines []span, closed bool) Region {
	if !closed {
		lines = withoutOrders(lines)
	}
	blocks := paragraphs(text, lines)
	if len(blocks) > 0 {
		if passages := printedList(blocks[0].text); passages != nil && len(blocks) == 1 {
			return Region{blocks[0].start, blocks[0].end(), passages}
		}
	}
	if !closed {
		blocks = withoutTemplateEnds(blocks, asker)
		// A list with a passage on each line may be followed by "Be brief."
		if rest := withoutTemplateEnds(blocks, asker|imperative); len(rest) == 1 && strings.Contains(rest[0].text, "\n") {
			blocks = rest
		}
	}
	if len(blocks) == 1 {
		if blocks = linesOf(text, blocks[0].start, blocks[0].end()); !closed {
			blocks = withoutTemplateEnds(blocks, asker)
		}
	}
	if len(blocks) == 0 {
		return Region{}
	}
	region := Region{blocks[0].start, blocks[len(blocks)-1].end(), assemble(text, blocks, closed)}
	if !closed {
		markDoubtfulEnds(region.Passages)
	}
	return region
}

// withoutOrders cuts at the first of the last lines that speaks to the model.
func withoutOrders(lines []span) []span {
	const mostRead = 40
	for i := max(len(lines)-mostRead, 1); i < len(lines); i++ {
		if isOrder(lines[i].text) {
			return lines[:i]
		}
	}
	return lines
}

// isEndMark finds a line such as "[END CONTEXT 2]".
func isEndMark(line string) bool {
	if len(line) > labelBytes || !strings.Contains(line, "END") {
		return false
	}
	return isOnly(strings.Trim(strings.Map(withoutDigits, line), "[]#=* "), retrieved, qualifier)
}

func paragraphs(text string, lines []span) []span {
	blocks := make([]span, 0, len(lines)/2+1)
	open := false
	for _, line := range lines {
		if line.text == "" || isRule(line.text) || isEndMark(line.text) {
			open = false
			continue
		}
		if open && !isNumbered(line.text) {
			last := &blocks[len(blocks)-1]
			last.text = text[last.start:line.end()]
		} else {
			blocks, open = append(blocks, line), true
		}
	}
	return blocks
}

// markDoubtfulEnds marks the passages at both ends that are far shorter than
// most, or ask or order something. They may be a scrap of a document, or a line
// of the template.
func markDoubtfulEnds(passages []Passage) {
	total := 0
	for _, p := range passages {
		total += len(p.Body)
	}
	isOdd := func(p Passage) bool {
		return len(p.Body) < min(shortBytes, total/len(passages)/2) || endsInQuestion(p.Body) ||
			len(p.Body) < shortBytes && opensWith(p.Body, imperative)
	}
	for i := 0; i < len(passages) && isOdd(passages[i]); i++ {
		passages[i].doubtful = true
	}
	for i := len(passages) - 1; i >= 0 && isOdd(passages[i]); i-- {
		passages[i].doubtful = true
	}
}

// withoutTemplateEnds drops the blocks at both ends that read like the template.
func withoutTemplateEnds(blocks []span, openings words.Kinds) []span {
	isStray := func(b span) bool {
		return isOrder(b.text) || len(b.text) < shortBytes && !isNumbered(b.text) && (isRecord(b.text) || opensWith(b.text, openings))
	}
	for len(blocks) > 0 && isStray(blocks[len(blocks)-1]) {
		blocks = blocks[:len(blocks)-1]
	}
	for len(blocks) > 0 && isStray(blocks[0]) && !isHeading(blocks[0].text) {
		blocks = blocks[1:]
	}
	return blocks
}

// assemble joins each title or block of metadata to the paragraph after it,
// and gives each paragraph the number that it stands under. In a closed region
// whose passages each start with metadata, a passage runs up to the next.
func assemble(text string, blocks []span, closed bool) []Passage {
	// "1." numbers passages only in a region that starts with it, since steps are numbered so too.
	listed := strings.HasPrefix(blocks[0].text, "1. ") || strings.HasPrefix(blocks[0].text, "1) ")
	passages := make([]Passage, 0, len(blocks))
	var next Passage
	headed, start := closed && isMetadata(blocks[0].text), 0
	titled := isTitled(blocks[0].text) || len(blocks) > 1 && isHeading(blocks[0].text)
	for i, b := range blocks {
		number, body := cutNumber(b.text)
		if listed {
			if rest, ok := strings.CutPrefix(b.text, strconv.Itoa(next.Number+1)); ok && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")) {
				number, body = next.Number+1, rest[2:]
			}
		}
		if number > 0 {
			next.Number = number
		}
		if headed && len(passages) > 0 && number == 0 && next.Heading == "" && !isMetadata(body) && !(Passage{Body: body}).isBinding() {
			passages[len(passages)-1].Body = text[start:b.end()]
			continue
		}
		if i+1 < len(blocks) && (body == "" || isHeading(body)) && len(next.Heading) < leadInBytes {
			next.Heading += body + "\n"
			continue
		}
		next.Body, start = body, b.end()-len(body)
		next.continues = len(passages) > 0 && number == 0 && next.Heading == "" && (next.Number > 0 || titled && !isTitled(body))
		passages, next.Heading = append(passages, next), ""
	}
	return passages
}

// isHeading reports whether a block is a title, or metadata.
func isHeading(block string) bool {
	return len(block) < shortBytes && !endsSentence(block) && !strings.Contains(block, ": ") && !isRecord(block) || isMetadata(block)
}

// isTitled reports whether a paragraph has a title as its first line.
func isTitled(block string) bool {
	title, _, ok := strings.Cut(words.Head(block, shortBytes), "\n")
	return ok && isHeading(strings.TrimSpace(title))
}

// isMetadata reports whether a block is fields such as "file_path: a.md".
func isMetadata(block string) bool {
	key, _, isField := strings.Cut(words.Head(block, labelBytes), ": ")
	if !isField || endsSentence(block) {
		return false
	}
	for line := range strings.Lines(block) {
		if len(line) > 2*shortBytes || !strings.Contains(line, ": ") {
			return false
		}
	}
	return key == "file_path" || list.In(key).Has(metadata) // the commonest needs no lookup
}

func endsSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(".!?。！？", last)
}

var score = regexp.MustCompile(`(?i)^\s*[(\[]?(score|relevance|similarity|distance)\s*[:=]?\s*[\d.]+%?[)\]]?:?`)

// cutNumber reads "[3]", "Source 3:" or "## Document 3" off the start of text,
// with any score after it. The number is 0 if there is none.
func cutNumber(text string) (number int, rest string) {
	const longestName, mostDigits = 24, 5
	start := 0
	for start < min(len(text), longestName) && !isDigit(text[start]) && text[start] != '\n' {
		start++
	}
	end := start
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if start == 0 || start == end || end-start > mostDigits || !closesNumber(text[end:]) {
		return 0, text
	}
	opening := strings.TrimLeft(text[:start], "#*-= ")
	if name := strings.Trim(strings.TrimPrefix(opening, "【"), "[ #_"); opening == "" || name != "" && !isOnly(name, retrieved, qualifier) {
		return 0, text
	}
	rest = strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(text[end:], "】"), "："), "]*:.)")
	if rest = strings.TrimLeft(rest, " \t\r\n-="); strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "[") {
		rest = strings.TrimSpace(rest[len(score.FindString(rest)):])
	}
	number, _ = strconv.Atoi(text[start:end])
	return number + 1, rest
}

func isNumbered(text string) bool {
	number, _ := cutNumber(text)
	return number > 0
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// closesNumber tells "Article 5:" from the sentence "Article 5 says…".
func closesNumber(after string) bool {
	if after == "" || strings.IndexByte("]*:.)\r\n", after[0]) >= 0 {
		return len(after) < 2 || after[0] != '.' || !isDigit(after[1])
	}
	return slices.ContainsFunc([]string{" (", " -", " [", "】", "："}, func(mark string) bool { return strings.HasPrefix(after, mark) })
}
