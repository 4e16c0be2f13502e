package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"

	"github.com/reprise-proxy/reprise/llm"
)

// Scope is what separates requests beyond their bodies.
type Scope struct {
	Tenant string
	// Upstream is the URL that the request goes to, with its query.
	Upstream string
	// Versions holds the headers that pick an API version, a model or a user.
	Versions  string
	Namespace string
	// Tags are sorted and distinct.
	Tags []string
	// Shaping stands for what else decides the prompt: the history of a session
	// that the request does not hold, and a budget of its own.
	Shaping string
}

// Digest hashes a list of strings so that no other list gives the same key.
func Digest(parts ...string) Key {
	return sha256.Sum256(appendSized(make([]byte, 0, 512), parts...))
}

func appendSized(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return b
}

// UserDigest is how entries name an end user, so that the name is not stored.
func UserDigest(user string) string {
	if user == "" {
		return ""
	}
	digest := Digest("user", user)
	return hex.EncodeToString(digest[:16])
}

// contextKey is the digest of everything but the question.
func (c *Cache) contextKey(scope Scope, identity string, writeContext func(io.Writer)) (key Key) {
	if c.opts.ShareAcrossUsers {
		identity = ""
	}
	b := appendSized(make([]byte, 0, 256), scope.Tenant, identity, scope.Upstream, scope.Versions, scope.Namespace, scope.Shaping)
	hash := sha256.New()
	hash.Write(appendSized(binary.AppendUvarint(b, uint64(len(scope.Tags))), scope.Tags...))
	writeContext(hash)
	hash.Sum(key[:0])
	return key
}

func exactKey(context Key, question []byte) (key Key) {
	hash := sha256.New()
	hash.Write(context[:])
	hash.Write(question)
	hash.Sum(key[:0])
	return key
}

// withoutIgnored blanks the context that the operator declared irrelevant.
func (c *Cache) withoutIgnored(req *llm.Request) *llm.Request {
	if c.opts.IgnoreContext == nil {
		return req
	}
	clone := req.Clone()
	messages := clone.Messages
	if _, ok := req.Question(); ok {
		messages = messages[:len(messages)-1]
	}
	for i := range messages {
		for j, part := range messages[i].Parts {
			if part.Kind != llm.Text {
				continue
			}
			if text := part.Text(); c.opts.IgnoreContext.MatchString(text) {
				messages[i].Parts[j] = llm.TextPart(c.opts.IgnoreContext.ReplaceAllLiteralString(text, ""))
				messages[i].Edited = true
			}
		}
	}
	// Should either step fail, the whole context counts, which is safe.
	body, err := req.Format.Encode(clone)
	if err != nil {
		return req
	}
	blanked, err := req.Format.Parse(body)
	if err != nil {
		return req
	}
	return blanked
}
