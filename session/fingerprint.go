package session

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// fingerprint identifies a part of a message across the changes that clients make
// when they send it back: other spacing, added nulls, another API's shape.
type fingerprint [sha256.Size]byte

// fingerprints returns one for each part that says something. Reasoning has none.
func fingerprints(rows ...row) (all []fingerprint) {
	for _, r := range rows {
		speaker := "<"
		if isAnswer(r) {
			speaker = ">"
		}
		for _, p := range r.Parts {
			if text := comparableText(p); text != "" {
				all = append(all, sha256.Sum256([]byte(speaker+text)))
			}
		}
	}
	return all
}

func comparableText(p llm.Part) string {
	switch p.Kind {
	case llm.Text, llm.Refusal, llm.Image:
		return strings.TrimSpace(p.Text())
	case llm.ToolCall:
		arguments := jsontext.Value(p.Text())
		_ = arguments.Format(jsontext.ReorderRawObjects(true)) // what is not JSON stays as it is
		return "call " + p.CallID + " " + p.ToolName + " " + string(arguments)
	case llm.ToolResult:
		return "result " + p.CallID + " " + p.Text()
	case llm.Other:
		return string(p.Raw)
	}
	return ""
}

func lastFingerprint(rows []row) fingerprint {
	for _, r := range slices.Backward(rows) {
		if all := fingerprints(r); len(all) > 0 {
			return all[len(all)-1]
		}
	}
	return fingerprint{}
}

// containsAll reports whether input says again all that turn did.
func containsAll(input map[fingerprint]bool, turn []row) bool {
	return !slices.ContainsFunc(fingerprints(turn...), func(f fingerprint) bool { return !input[f] })
}

func isAnswer(r row) bool { return r.Role == llm.Assistant }

func isQuestion(r row) bool { return !isAnswer(r) }

func callIDs(rows []row, kind llm.PartKind) (ids []string) {
	for _, r := range rows {
		for _, p := range r.Parts {
			if p.Kind == kind {
				ids = append(ids, p.CallID)
			}
		}
	}
	return ids
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
