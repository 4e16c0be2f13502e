package wire

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

func isIdentity(member rawjson.Value) bool {
	switch string(member.Name()) {
	case "user", "safety_identifier", "prompt_cache_key", "metadata":
		return true
	}
	return false
}

// readIdentity sets User, Identity and HasCacheKey.
func readIdentity(req *llm.Request, root rawjson.Value) {
	metadata, cacheKey := root.Get("metadata"), root.Get("prompt_cache_key")
	var identity []llm.Field
	for _, v := range []rawjson.Value{root.Get("user"), root.Get("safety_identifier"), metadata.Get("user_id")} {
		if !v.IsSet() {
			continue
		}
		identity = append(identity, withoutClaudeCodeSession(v))
		if v.IsString() {
			req.User = cmp.Or(req.User, v.Text())
		} else {
			req.User = cmp.Or(req.User, string(v.Raw()))
		}
	}
	if req.HasCacheKey = cacheKey.IsSet(); req.HasCacheKey {
		identity = append(identity, withoutCodexSession(cacheKey, root.Get("client_metadata")))
	}
	identity = append(identity, Raw("metadata", callerMetadata(metadata)))
	if object := Object(identity...); len(object) > len("{}") {
		req.Identity = string(root.Respell(object))
	}
}

// harmlessMetadata matches the names, in small letters and without punctuation,
// of values that label one request and never its caller.
var harmlessMetadata = regexp.MustCompile(`^(x|dd|otel|langfuse|existing|parent|root|client)*(` +
	`(trace|span|run|generation|observation)(id|uuid|name)?|(request|req|correlation|invocation|message|turn)(id|uuid)?|` +
	`traceparent|tracestate|idempotencykey|nonce|seq|sequence|attempt|retry|retries|retrycount|timestamp|ts|time|createdat|sentat)$`)

var withoutPunctuation = strings.NewReplacer("_", "", "-", "", ".", "")

// callerMetadata returns the members besides user_id that may name a caller, as
// a sorted object, or nil if there are none. An unknown member may.
func callerMetadata(metadata rawjson.Value) []byte {
	if metadata.IsEmpty() {
		return nil
	}
	if !metadata.IsObject() || metadata.HasAmbiguousNames() {
		return metadata.Raw()
	}
	var members []llm.Field
	for member := range metadata.All() {
		name := string(member.Name())
		harmless := !member.IsObject() && !member.IsArray() && harmlessMetadata.MatchString(withoutPunctuation.Replace(strings.ToLower(name)))
		if member.IsSet() && name != "user_id" && !harmless {
			members = append(members, Raw(name, rawjson.Compact(member.Raw())))
		}
	}
	if members == nil {
		return nil
	}
	slices.SortFunc(members, func(a, b llm.Field) int { return cmp.Compare(a.Name, b.Name) })
	return Object(members...)
}

// Claude Code's user_id names a device, an account and the current run, as JSON
// or, in older versions, joined with underscores.
var claudeCodeUser = regexp.MustCompile(`^("\{\\"device_id\\":\\"[0-9a-f]{64}\\",.*\\"session_id\\":\\"|"user_[0-9a-f]{64}_account_[0-9a-f-]*_session_)[0-9a-f-]{36}`)

func withoutClaudeCodeSession(user rawjson.Value) llm.Field {
	field := Copy(user)
	if claudeCodeUser.Match(field.Raw) {
		field.Raw = claudeCodeUser.ReplaceAll(field.Raw, []byte("$1"))
	}
	return field
}

// withoutCodexSession returns the installation's id in the place of a cache key
// that only names the current run, as Codex's does.
func withoutCodexSession(cacheKey, client rawjson.Value) llm.Field {
	installation := client.Get("x-codex-installation-id")
	if !installation.IsEmpty() && bytes.Equal(cacheKey.Raw(), client.Get("session_id").Raw()) {
		return Copy(installation)
	}
	return Copy(cacheKey)
}
