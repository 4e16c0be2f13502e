package session

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

var markers = []string{"cache_control", "prompt_cache_breakpoint"}

// markerDepth is how far below a message a marker can stand: in a part, in a
// tool's result, in a search result.
const markerDepth = 3

// withoutMarkers removes a message's hints for the provider's prompt cache.
// Clients mark each new message, and providers refuse more than a few marks.
func withoutMarkers(object []byte, depth int) []byte {
	if !slices.ContainsFunc(markers, func(name string) bool { return bytes.Contains(object, []byte(name)) }) {
		return object
	}
	// sjson fails only for a bad path.
	for _, name := range markers {
		object, _ = sjson.DeleteBytes(object, name)
	}
	for _, name := range []string{"content", "output"} {
		if list := gjson.GetBytes(object, name); list.IsArray() && depth > 0 {
			var parts [][]byte
			for _, part := range list.Array() {
				parts = append(parts, withoutMarkers([]byte(part.Raw), depth-1))
			}
			object, _ = sjson.SetRawBytes(object, name, jsonArray(parts))
		}
	}
	return object
}

func jsonArray(elements [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(elements, []byte(",")), []byte("]"))
}
