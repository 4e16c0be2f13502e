package responses

import (
	"crypto/sha256"
	"encoding/base32"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// echoed gives, for each member that a response repeats from its request and
// that two askers of one answer may differ in, what it says if that was unset.
var echoed = map[string]string{
	"metadata":               "{}",
	"store":                  "true",
	"user":                   "null",
	"safety_identifier":      "null",
	"previous_response_id":   "null",
	"conversation":           "null",
	"instructions":           "null",
	"input":                  "null",
	"prompt_cache_key":       "null",
	"prompt_cache_options":   "null",
	"prompt_cache_retention": "null",
}

// withoutEchoes keeps a long system prompt from being stored with each answer.
func withoutEchoes(root rawjson.Value) []byte {
	var edits []llm.Field
	for member := range root.All() {
		if unset, ok := echoed[string(member.Name())]; ok && !member.IsEmpty() {
			edits = append(edits, wire.JSON(string(member.Name()), unset))
		}
	}
	return wire.Set(root, edits...)
}

// Renew implements llm.Format. The response's id satisfies IsOwnID.
func (Format) Renew(body []byte, req *llm.Request, now time.Time) ([]byte, error) {
	return RenewAs(body, req, NewID(now), now)
}

// RenewAs is Renew under an id that starts with one from NewID, and has only
// letters and digits after that.
func RenewAs(body []byte, req *llm.Request, id string, now time.Time) ([]byte, error) {
	root, err := parseReply(body, wire.ParseReply)
	if err != nil {
		return nil, err
	}
	edits, asked := stamp(root, id, now), wire.Source(req)
	for member := range root.All() {
		if unset, ok := echoed[string(member.Name())]; ok {
			if value := asked.Get(string(member.Name())); value.IsSet() {
				edits = append(edits, wire.Copy(value))
			} else if !member.IsEmpty() && string(member.Raw()) != unset { // empty is the provider's own way to say so
				edits = append(edits, wire.JSON(string(member.Name()), unset))
			}
		}
		switch string(member.Name()) {
		case "service_tier":
			edits = append(edits, serviceTier(req, member))
		case "prompt_cache_diagnostics", "input_messages": // about the first asker's prompt
			edits = append(edits, wire.JSON(string(member.Name()), "null"))
		}
	}
	return wire.Set(root, edits...), nil
}

// Restamp turns what RenewAs returned into what it returns for another id and time.
func Restamp(body []byte, id string, now time.Time) ([]byte, error) {
	root, err := parseReply(body, wire.ParseReply)
	if err != nil {
		return nil, err
	}
	return wire.Set(root, stamp(root, id, now)...), nil
}

// stamp returns the edits that give a response its ids and times. The ids of
// its items and calls follow from its own.
func stamp(root rawjson.Value, id string, now time.Time) []llm.Field {
	position := 0
	output := wire.MapArray(root.Get("output"), func(item rawjson.Value) []byte {
		position++
		itemID := newItemID(id, item.Get("type").Text(), position)
		if callID := item.Get("call_id"); callID.Exists() {
			digest := sha256.Sum256([]byte(itemID))
			return wire.Set(item, wire.String("id", itemID), wire.String("call_id", wire.CallID(callID.Text(), base32.StdEncoding.EncodeToString(digest[:15]))))
		}
		return wire.Set(item, wire.String("id", itemID))
	})
	return append(make([]llm.Field, 0, 8), wire.String("id", id), wire.Raw("output", output),
		wire.Int("created_at", now.Unix()), wire.Replace(root, wire.Int("completed_at", now.Unix())))
}

// serviceTier names the tier that this request asked for. "auto" is never
// reported as such unless the provider did so.
func serviceTier(req *llm.Request, stored rawjson.Value) llm.Field {
	asked := wire.Asked(req, "service_tier", `"auto"`)
	switch {
	case string(asked) != `"auto"`:
		return wire.Raw("service_tier", asked)
	case stored.Is("auto") || !stored.IsSet():
		return wire.Copy(stored)
	}
	return wire.String("service_tier", "default")
}
