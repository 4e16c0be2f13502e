package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/volatile"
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

	// Share and Ignore are the client's own, if set, and otherwise the Options'.
	Share  Share
	Ignore *volatile.Kinds
	Match  MatchMode
}

// Share says which of a tenant's end users share answers.
type Share string

// The ways to share.
const (
	ShareUser   Share = "user"   // nobody
	ShareCommon Share = "common" // everybody, but only the answers that several were given
	ShareTenant Share = "tenant" // everybody
)

// MatchMode is what a client says of its text. If empty, the prompt decides.
type MatchMode string

// The modes.
const (
	MatchExact    MatchMode = "exact"    // every word counts
	MatchSemantic MatchMode = "semantic" // it is a question, and not data
)

func (c *Cache) withDefaults(scope Scope) Scope {
	scope.Share, scope.Ignore = cmp.Or(scope.Share, c.opts.Share), cmp.Or(scope.Ignore, &c.opts.Ignore)
	return scope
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
func contextKey(scope Scope, identity string, writeContext func(io.Writer)) (key Key) {
	if scope.Share == ShareTenant {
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
	clone, edited := req.Clone(), false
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
				messages[i].Edited, edited = true, true
			}
		}
	}
	if !edited {
		return req
	}
	blanked, err := clone.Reparse()
	if err != nil {
		return req // the whole context counts, which is safe
	}
	return blanked
}
