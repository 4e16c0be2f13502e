// Package formats lists the chat APIs that Reprise serves.
package formats

import (
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
)

// All holds every wire format.
var All = []llm.Format{chat.Format{}, responses.Format{}, anthropic.Format{}}

// Named returns the format with that Name, or nil.
func Named(name string) llm.Format {
	for _, format := range All {
		if format.Name() == name {
			return format
		}
	}
	return nil
}
