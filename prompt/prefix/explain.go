package prefix

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/llm"
)

const excerptRunes = 48

// Sample is a request to explain.
type Sample struct {
	Name    string
	Request *llm.Request
}

// Report says what planning does to some requests. Token counts are estimates.
type Report struct {
	Profile  string          `json:"profile"`
	Requests []RequestReport `json:"requests"`
}

// RequestReport is the plan for one request.
type RequestReport struct {
	Name    string `json:"name"`
	Format  string `json:"format"`
	Model   string `json:"model"`
	Tokens  int    `json:"tokens"`
	Minimum int    `json:"minimum_tokens"` // the shortest prefix that the provider caches
	// Untouched says why the request was not planned at all.
	Untouched string        `json:"untouched,omitempty"`
	Blocks    []BlockReport `json:"blocks"`
	Additions []string      `json:"additions"`
	// DropsBillingHeader is set when Claude Code's first line is left out.
	DropsBillingHeader bool `json:"drops_billing_header,omitempty"`
	// AsSent and Planned compare the request with the one before it.
	AsSent  *Break `json:"as_sent,omitempty"`
	Planned *Break `json:"planned,omitempty"`
	// Advice says what the application could change, where text that varies
	// still stands before text that repeats.
	Advice string `json:"advice,omitempty"`
}

// BlockReport is a block of a message, a whole message, or the tools.
type BlockReport struct {
	Place   string `json:"place"`
	Tokens  int    `json:"tokens"`
	Excerpt string `json:"excerpt"`
	Moves   bool   `json:"moves"`
	Reason  string `json:"reason,omitempty"`
}

// Break is where two prompts first differ.
type Break struct {
	SharedTokens int    `json:"shared_tokens"`
	Place        string `json:"place,omitempty"` // empty if the later prompt adds nothing
	Excerpt      string `json:"excerpt,omitempty"`
}

// Explain plans the samples as one tenant's traffic, as it would be planned
// once learning has settled.
func Explain(options Options, samples []Sample) Report {
	warm := NewPlanner(options)
	for _, sample := range samples {
		warm.Plan("", sample.Request)
	}
	planner := NewPlanner(options)
	planner.sightings, planner.toolOrders, planner.explains = warm.sightings, warm.toolOrders, true

	report := Report{Profile: options.Profile.String()}
	var previous Plan
	for i, sample := range samples {
		req := sample.Request
		plan := planner.Plan("", req)
		r := RequestReport{
			Name: sample.Name, Format: req.Format.Name(), Model: req.Model, Untouched: untouched(req),
			Minimum: options.Profile.rules(req).minimum, Blocks: describe(plan), Additions: additions(plan),
			DropsBillingHeader: plan.Added && (plan.draft == nil || plan.draft.source != req),
		}
		for _, b := range r.Blocks {
			r.Tokens += b.Tokens
		}
		if i > 0 {
			r.AsSent, r.Planned = compare(samples[i-1].Request, req), compare(previous.Request, plan.Request)
			r.Advice = advise(previous.Request, plan.Request, options.Profile.rules(req))
		}
		report.Requests, previous = append(report.Requests, r), plan
	}
	return report
}

func describe(plan Plan) []BlockReport {
	var blocks []BlockReport
	var sections []section
	req, d := plan.Request, plan.draft
	if d != nil {
		req, sections = d.source, d.sections
	}
	if len(req.Tools) > 0 {
		var names []string
		size := 0
		for _, tool := range req.Tools {
			names, size = append(names, tool.Name), size+len(tool.Raw)
		}
		b := BlockReport{Place: "tools", Tokens: tokens(size), Excerpt: excerpt(strings.Join(names, ", "))}
		if d != nil && d.toolsMoved {
			b.Moves, b.Reason = true, "tools are sorted by name"
		}
		blocks = append(blocks, b)
	}
	for m := 0; m < len(req.Messages); m++ {
		if len(sections) > 0 && sections[0].first == m {
			blocks = append(blocks, sections[0].describe()...)
			m, sections = m+len(sections[0].messages)-1, sections[1:]
			continue
		}
		text := contentOf(req.Messages[m])
		blocks = append(blocks, BlockReport{Place: place(m, req.Messages[m].Role), Tokens: tokens(len(text)), Excerpt: excerpt(text)})
	}
	return blocks
}

func (s section) describe() []BlockReport {
	order := s.layout.order
	blocks := make([]BlockReport, len(order))
	furthest := -1
	for at, i := range order {
		from := slices.IndexFunc(s.sources, func(src *source) bool { return src.end > s.blocks[i].start })
		b := BlockReport{
			Place: place(s.first+s.sources[from].message, s.role()), Tokens: tokens(s.blocks[i].size()),
			Excerpt: excerpt(s.textOf(i)), Moves: i < furthest, Reason: s.notes[i],
		}
		switch stamp := at >= len(order)-s.stamps; {
		case stamp && s.late:
			b.Moves, b.Reason = true, "a clock or id goes behind the history"
		case stamp && b.Moves:
			b.Reason = "a clock or id goes last"
		case b.Moves:
			b.Reason = "it varies, or asks about the text after it"
		}
		blocks[i], furthest = b, max(furthest, i)
	}
	return blocks
}

func additions(plan Plan) []string {
	if !plan.Added {
		return nil
	}
	var added []string
	names := map[llm.Marker]string{llm.CacheControl: "cache_control", llm.Breakpoint: "prompt_cache_breakpoint"}
	for _, tool := range plan.Request.Tools {
		if tool.Marker != llm.NoMarker {
			added = append(added, names[tool.Marker]+" after the tools")
		}
	}
	for m, message := range plan.Request.Messages {
		for p, part := range message.Parts {
			if part.Marker != llm.NoMarker {
				added = append(added, fmt.Sprintf("%s after part %d of %s", names[part.Marker], p+1, place(m, message.Role)))
			}
		}
	}
	for _, field := range plan.Request.Extra {
		added = append(added, field.Name)
	}
	if plan.draft != nil && slices.ContainsFunc(plan.draft.sections, func(s section) bool { return s.late }) {
		added = append(added, "a system message after the history")
	}
	return added
}

// segment is a tool or a message, in the order in which providers read them.
type segment struct{ place, text string }

func segments(req *llm.Request) []segment {
	var all []segment
	for i, tool := range req.Tools {
		all = append(all, segment{fmt.Sprintf("tool %d", i+1), string(tool.Raw)})
	}
	for m, message := range req.Messages {
		all = append(all, segment{place(m, message.Role), contentOf(message)})
	}
	return all
}

func compare(earlier, later *llm.Request) *Break {
	if earlier.Model != later.Model {
		return &Break{Place: "the model", Excerpt: excerpt(later.Model)}
	}
	before, size := segments(earlier), 0
	for i, s := range segments(later) {
		if i < len(before) && before[i] == s {
			size += len(s.text)
			continue
		}
		n := 0
		if i < len(before) && before[i].place == s.place {
			for n < min(len(s.text), len(before[i].text)) && s.text[n] == before[i].text[n] {
				n++
			}
		}
		from := max(n-excerptRunes/2, strings.LastIndexByte(s.text[:n], '\n')+1)
		for from > 0 && from < len(s.text) && !utf8.RuneStart(s.text[from]) {
			from--
		}
		return &Break{SharedTokens: tokens(size + n), Place: s.place, Excerpt: excerpt(s.text[from:])}
	}
	return &Break{SharedTokens: tokens(size)}
}

// advise looks at the first message in which two planned prompts differ, for
// text at its end, and in the messages after it, that they share.
func advise(earlier, later *llm.Request, r rules) string {
	before, after := segments(earlier), segments(later)
	n, i := min(len(before), len(after)), 0
	for i < n && before[i] == after[i] {
		i++
	}
	if earlier.Model != later.Model || i == n || i < len(later.Tools) || before[i].place != after[i].place {
		return ""
	}
	a, b, shared := before[i].text, after[i].text, 0
	for shared < min(len(a), len(b)) && a[len(a)-1-shared] == b[len(b)-1-shared] {
		shared++
	}
	for j := i + 1; j < n && before[j] == after[j]; j++ {
		shared += len(after[j].text)
	}
	if !r.worthMoving(shared) {
		return ""
	}
	return fmt.Sprintf("text that changes in %s stands before %d tokens that repeat. If its order does not matter, "+
		"have the application send it after them. Reprise itself moves only clocks and ids, labelled or tagged blocks, "+
		"and a question straight before a titled or tagged document.", after[i].place, tokens(shared))
}

func contentOf(message llm.Message) string {
	var content strings.Builder
	for _, part := range message.Parts {
		if len(part.Literal) > 0 {
			content.WriteString(part.Text())
		} else {
			content.Write(part.Raw)
		}
	}
	return content.String()
}

func place(message int, role llm.Role) string { return fmt.Sprintf("message %d (%s)", message+1, role) }

func tokens(size int) int { return (size + bytesPerToken - 1) / bytesPerToken }

func excerpt(text string) string {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), 8*excerptRunes)], "")), " ")
	if runes := []rune(text); len(runes) > excerptRunes {
		return string(runes[:excerptRunes]) + "…"
	}
	return text
}
