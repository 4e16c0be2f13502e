package llm

import (
	"bytes"
	"crypto/rand"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// replyIDPaths are where an event holds the id of its reply, in any format.
var replyIDPaths = []string{"id", "message.id", "response.id"}

// WithFreshID returns a function that gives one stream's events a new reply id,
// with the prefix of the provider's.
func WithFreshID() func(Event) Event {
	suffix := rand.Text()
	return func(e Event) Event {
		for _, path := range replyIDPaths {
			id := gjson.GetBytes(e.Data, path).Str
			if id == "" {
				continue
			}
			data, _ := sjson.SetBytes(e.Data, path, id[:strings.IndexAny(id, "-_")+1]+suffix) // fails only for a bad path
			e.Raw, e.Data = bytes.Replace(e.Raw, e.Data, data, 1), data
			break
		}
		return e
	}
}
