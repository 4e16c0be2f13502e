package wire

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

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

// searchModel matches the models that search the web without being given a tool.
var searchModel = regexp.MustCompile(`(^|[/:_-])(search|online|sonar|deep-?research|compound)($|[:_-])`)

// PassSearch passes a chat request for which the provider may search.
func PassSearch(req *llm.Request) {
	Pass(req, searchModel.MatchString(strings.ToLower(req.Model)) || asksForSearch(req.Source), "web_search")
}

// asksForSearch reads the members of a request, or of a tool without a type.
// Vendors have many switches, nearly all with "search" in their name.
func asksForSearch(object rawjson.Value) bool {
	for member := range object.All() {
		var asks bool
		switch name := strings.ToLower(string(member.Name())); {
		case name == "use_beam_search" || name == "disable_search":
		case strings.Contains(name, "search") || name == "url_context" || name == "urlcontext":
			asks = IsOn(member) && !member.Is("off") && !member.Get("mode").Is("off")
		case name == "data_sources" || name == "connectors":
			asks = !member.IsEmpty()
		case name == "plugins":
			asks = slices.ContainsFunc(slices.Collect(member.All()), pluginMaySearch)
		case name == "tools":
			asks = slices.ContainsFunc(slices.Collect(member.All()), func(tool rawjson.Value) bool {
				return !tool.Get("type").IsSet() && asksForSearch(tool)
			})
		case name == "extra_body" || name == "google" || strings.HasSuffix(name, "_parameters"):
			asks = asksForSearch(member)
		}
		if asks {
			return true
		}
	}
	return false
}

// pluginMaySearch is false of the OpenRouter plugins that work on the request alone.
func pluginMaySearch(plugin rawjson.Value) bool {
	id := plugin.Get("id")
	return !plugin.Get("enabled").IsFalse() && !id.Is("file-parser") && !id.Is("response-healing") && !id.Is("context-compression")
}
