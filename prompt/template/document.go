package template

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/passages"
)

// documentOf reads Anthropic's document and search_result parts, if they hold
// nothing but text. Every other member of the part joins the heading.
func documentOf(part llm.Part) (p passages.Passage, ok bool) {
	if part.Kind != llm.Other || part.Type != "document" && part.Type != "search_result" {
		return p, false
	}
	for name, value := range gjson.ParseBytes(part.Raw).ForEach {
		switch {
		case name.Str == "type" || name.Str == "cache_control":
		case name.Str == "content":
			p.Body, ok = textOf(value)
		case name.Str == "source" && value.Get("type").Str == "text":
			p.Body, ok = textOf(value.Get("data"))
		case name.Str == "source" && value.Get("type").Str == "content":
			p.Body, ok = textOf(value.Get("content"))
		default:
			p.Heading += name.Str + " " + value.String() + "\n"
		}
	}
	return p, ok
}

// textOf reads a string, or a list of text blocks.
func textOf(content gjson.Result) (string, bool) {
	if !content.IsArray() {
		return content.Str, content.Type == gjson.String
	}
	var texts []string
	for _, block := range content.Array() {
		if block.Get("type").Str != "text" {
			return "", false
		}
		texts = append(texts, block.Get("text").Str)
	}
	return strings.Join(texts, "\n\n"), true
}

// Quoted returns the text of the citations that a reply makes of such parts.
func Quoted(answer *llm.Answer) (quoted []string) {
	for _, citation := range gjson.GetBytes(answer.Body, "content.#.citations|@flatten").Array() {
		if citation.IsObject() {
			quoted = append(quoted, citation.Get("cited_text").Str)
		}
	}
	return quoted
}
