package responses

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// An invented item id is its kind, ownMark, the random part of its response's
// id, an underscore and its position. So it leads back to its response.
const (
	ownMark   = "_reprise"
	ownPrefix = "resp" + ownMark
)

// NewID returns an id of Reprise's own, in which no small letter follows the
// prefix. Ids that rise with time keep the inserts at one end of a database's index.
func NewID(now time.Time) string {
	return ownPrefix + strings.ToUpper(strconv.FormatInt(now.UnixMilli(), 16)) + rand.Text()[:16]
}

// IsOwnID reports whether a response id was made by Renew, and is therefore
// unknown to the provider.
func IsOwnID(id string) bool { return strings.HasPrefix(id, ownPrefix) }

func newItemID(responseID, itemType string, position int) string {
	kind := "item"
	switch itemType {
	case "message":
		kind = "msg"
	case "reasoning":
		kind = "rs"
	case "function_call":
		kind = "fc"
	case "custom_tool_call":
		kind = "ctc"
	}
	return kind + ownMark + strings.TrimPrefix(responseID, ownPrefix) + "_" + strconv.Itoa(position)
}

// ownerOf returns the id of the response for which Renew made an item id.
func ownerOf(itemID string) (responseID string, own bool) {
	_, rest, own := strings.Cut(itemID, ownMark)
	random, _, _ := strings.Cut(rest, "_")
	return ownPrefix + random, own
}

// DropOwnItemIDs removes the ids that Renew made from the items that a client
// has sent back, since the provider would look for them in vain. It reports
// whether there were any. req must be a clone.
//
// Encrypted reasoning stands on its own and stays. Other reasoning is nothing
// but a pointer into the provider's store, so the whole item goes; the items
// after it lose their ids too, and with them their need for it.
func DropOwnItemIDs(req *llm.Request) bool {
	changed := false
	kept := req.Messages[:0]
	for _, message := range req.Messages {
		item, _ := message.Source.For(message.Raw)
		if _, own := ownerOf(item.Get("id").Text()); own && !message.TopLevel && !isReference(item) {
			changed = true
			if message.Has(llm.Reasoning) && item.Get("encrypted_content").IsEmpty() {
				continue
			}
			message = withRaw(message, wire.Set(item, wire.Without("id")))
		}
		kept = append(kept, message)
	}
	req.Messages = kept
	return changed
}

// withRaw replaces an item's JSON, and keeps pending edits to its content.
func withRaw(old llm.Message, raw []byte) llm.Message {
	message, err := Format{}.ParseMessage(raw)
	if err != nil {
		return old
	}
	if old.Edited {
		parts := slices.Clone(old.Parts)
		for i := range parts {
			if string(parts[i].Raw) == string(old.Raw) { // the part is the whole item
				parts[i].Raw = raw
			}
		}
		message.Parts, message.Edited = parts, true
	}
	return message
}

// ExpandOwnReferences replaces each item_reference to an item that Renew made
// with that item, and reports whether there were any. output returns the output
// items of a response of Reprise's own; a reference to an item that it lacks is
// left as it is. req must be a clone, and goes to DropOwnItemIDs next.
func ExpandOwnReferences(req *llm.Request, output func(responseID string) ([]llm.Message, error)) (bool, error) {
	changed := false
	loaded := map[string][]llm.Message{}
	for i, message := range req.Messages {
		item, _ := message.Source.For(message.Raw)
		id := item.Get("id").Text()
		owner, own := ownerOf(id)
		if !own || !isReference(item) {
			continue
		}
		if _, ok := loaded[owner]; !ok {
			items, err := output(owner)
			if err != nil {
				return false, fmt.Errorf("load referenced item: %w", err)
			}
			loaded[owner] = items
		}
		for _, candidate := range loaded[owner] {
			if stored, _ := candidate.Source.For(candidate.Raw); stored.Get("id").Is(id) {
				req.Messages[i], changed = candidate, true
			}
		}
	}
	return changed, nil
}
