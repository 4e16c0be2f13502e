package wire

import (
	"bytes"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// RefuseSearched marks an answer unstorable if one of the objects, which are a
// reply and the choices, messages or parts in it, shows that the provider
// searched. What it found may be out of date a minute later.
func RefuseSearched(answer *llm.Answer, objects ...rawjson.Value) {
	for _, object := range objects {
		for member := range object.All() {
			Refuse(answer, showsSearch(member), "web_search")
		}
	}
}

func showsSearch(member rawjson.Value) bool {
	switch string(member.Name()) {
	case "annotations", "citations":
		for citation := range member.All() {
			// Citations of the request's own documents have a type and no URL.
			if citation.IsString() || citation.Contains("url", "url_citation", "uri") {
				return true
			}
		}
	case "search_results", "search_info", "web_search", "web_search_results", "executed_tools",
		"grounding_metadata", "groundingMetadata", "vertex_ai_grounding_metadata":
		return !member.IsEmpty()
	case "usage", "server_tool_use", "extra_content", "google", "provider_specific_fields":
		for inner := range member.All() {
			counts := bytes.Contains(inner.Name(), []byte("search")) || string(inner.Name()) == "num_sources_used"
			if counts && inner.Int() > 0 || showsSearch(inner) {
				return true
			}
		}
	}
	return false
}
