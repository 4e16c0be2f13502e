package budget

import "strings"

// family is what is known of the models whose names start with prefix.
type family struct {
	prefix  string
	counter Counter
	window  int // 0 where unknown
}

// families is searched in order, so a longer prefix comes first. Where a
// provider accepts less input than its window, the window is that input.
var families = []family{
	{"gpt-6", estimated, 922_000},
	{"gpt-5.4-mini", o200k, 400_000},
	{"gpt-5.4-nano", o200k, 400_000},
	{"gpt-5.4", o200k, 1_050_000},
	{"gpt-5-mini", o200k, 400_000},
	{"gpt-5", o200k, 0},
	{"gpt-4.1", o200k, 1_047_576},
	{"gpt-4o", o200k, 128_000},
	{"chatgpt-4o", o200k, 128_000},
	{"gpt-oss", o200k, 0},
	{"o1", o200k, 0},
	{"o3", o200k, 0},
	{"o4", o200k, 0},
	{"gpt-4-turbo", cl100k, 128_000},
	{"gpt-4", cl100k, 0},
	{"gpt-3.5-turbo", cl100k, 16_385},
	{"claude-haiku-4-5", estimated, 200_000},
	{"claude-haiku-5", estimated, 1_000_000},
	{"claude-sonnet-4-6", estimated, 1_000_000},
	{"claude-sonnet-5", estimated, 1_000_000},
	{"claude-opus-5", estimated, 1_000_000},
}

func familyOf(model string) family {
	// Gateways put a vendor in front, and fine-tuned models "ft:".
	name := strings.TrimPrefix(model[strings.LastIndexByte(model, '/')+1:], "ft:")
	for _, f := range families {
		if strings.HasPrefix(name, f.prefix) {
			return f
		}
	}
	return family{}
}
