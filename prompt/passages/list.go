package passages

import (
	"strings"

	"github.com/tidwall/gjson"
)

// printedList reads a region that is one list as a program prints it: a JSON
// array, or LangChain's [Document(…), Document(…)]. Each item is a passage.
func printedList(text string) (passages []Passage) {
	if inner, ok := strings.CutPrefix(text, "[Document("); ok && strings.HasSuffix(inner, ")]") {
		for item := range strings.SplitSeq(strings.TrimSuffix(inner, ")]"), "), Document(") {
			at := max(strings.Index(item, "page_content="), 0)
			passages = append(passages, Passage{Heading: item[:at], Body: strings.TrimPrefix(item[at:], "page_content=")})
		}
		return passages
	}
	if !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]") || !gjson.Valid(text) {
		return nil
	}
	for _, item := range gjson.Parse(text).Array() {
		// Its longest string is its text, and the rest describes it.
		longest := item
		if item.IsObject() {
			longest = gjson.Result{}
			for _, value := range item.ForEach {
				if len(value.Str) > len(longest.Str) {
					longest = value
				}
			}
		}
		p := Passage{Body: item.Raw}
		if len(longest.Str) > len(item.Raw)/3 {
			p = Passage{Heading: strings.Replace(item.Raw, longest.Raw, "", 1), Body: longest.Str}
		}
		passages = append(passages, p)
	}
	return passages
}
