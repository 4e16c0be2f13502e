package admin

import (
	"bytes"
	"iter"
	"math"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// These bound the work and the memory that one request can take.
const (
	maxFields   = 32
	maxPieces   = 4096
	maxSplit    = 256 << 10
	maxHashed   = 8 << 10
	maxMessages = 64
)

// The kinds of thing that separate one context from another.
const (
	kindUser    = "end_user"
	kindField   = "field"
	kindHeader  = "header"
	kindTools   = "tools"
	kindPrompt  = "prompt"
	kindHistory = "history"
	kindMessage = "message"
)

// changingPath stands among the headers.
const changingPath = "the path or its query"

// aspect is one thing about a request that must be equal for a hit.
type aspect struct{ kind, name string }

// fingerprint has a hash of each aspect of a request, and none of its text.
type fingerprint struct {
	aspects map[aspect]uint64
	// prompt has one for each piece of the system prompt.
	prompt    []uint32
	question  uint64
	partition cache.Key
}

// hashEnds hashes both ends of a large value, such as an image.
func hashEnds(before uint64, b []byte) uint64 {
	if len(b) > maxHashed {
		before = xxh3.HashSeed(b[len(b)-maxHashed/2:], before+uint64(len(b)))
		b = b[:maxHashed/2]
	}
	return before*31 + xxh3.Hash(b)
}

// bytesOf estimates the memory that fingerprints take.
func bytesOf(fingerprints []*fingerprint) (n int) {
	for _, f := range fingerprints {
		n += 512 + 64*len(f.aspects) + 4*cap(f.prompt)
	}
	return n
}

// newFingerprint leaves out what the partition does: ignored values, passages
// and pleasantries.
func newFingerprint(c *cache.Cache, q *cache.Query) *fingerprint {
	f := &fingerprint{aspects: make(map[aspect]uint64, 8), partition: c.Partition(q)}
	req := q.Template()
	note := func(kind, name string, value []byte) {
		if key := (aspect{kind, name}); len(value) > 0 {
			f.aspects[key] = hashEnds(f.aspects[key], value)
		}
	}
	if q.Scope.Share == cache.ShareUser && req.Identity != "" {
		for _, name := range []string{"user", "safety_identifier", "prompt_cache_key"} {
			note(kindUser, name, req.Source.Get(name).Raw())
		}
		note(kindUser, "metadata.user_id", req.Source.Get("metadata").Get("user_id").Raw())
	}
	for _, field := range req.Fields[:min(len(req.Fields), maxFields)] {
		note(kindField, strings.Clone(clip(field.Name, maxName)), field.Raw)
	}
	note(kindHeader, "Reprise-Namespace", []byte(q.Scope.Namespace))
	note(kindHeader, "Reprise-Tags", []byte(strings.Join(q.Scope.Tags, " ")))
	for line := range strings.Lines(q.Scope.Versions) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		note(kindHeader, strings.Clone(clip(name, maxName)), []byte(value))
	}
	note(kindHeader, changingPath, []byte(q.Scope.Upstream))
	for _, tool := range req.Tools[:min(len(req.Tools), maxMessages)] {
		note(kindTools, "", tool.Raw)
	}
	note(kindHistory, "", []byte(q.Scope.Shaping))
	for _, message := range req.Messages[max(len(req.Messages)-maxMessages, 0):max(len(req.Messages)-1, 0)] {
		if message.Role != llm.System {
			note(kindHistory, "", message.Raw)
		}
	}
	const usualLine = 48
	f.prompt = make([]uint32, 0, min(len(req.Body)/usualLine, maxPieces))
	for _, piece := range promptPieces(req) {
		f.prompt = append(f.prompt, uint32(hashEnds(0, piece)))
	}
	if q.Rewordable() {
		f.question = xxh3.HashString(strings.TrimRight(words.Fold(c.Question(q)), "?!.。 "))
	} else {
		f.question = hashEnds(0, q.Request.QuestionKey())
	}
	return f
}

// nearest returns the most alike of the earlier ones, and of equals the last.
func (f *fingerprint) nearest(earlier []*fingerprint) (nearest *fingerprint) {
	least := math.Inf(1)
	for _, e := range earlier {
		if distance := f.from(e).distance; distance <= least {
			nearest, least = e, distance
		}
	}
	return nearest
}

// promptPieces yields the system prompt's lines, still escaped, each with its
// number. A long line comes in sentences, and what is past the limits whole.
func promptPieces(req *llm.Request) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number, pieces, size := 0, 0, 0
		for _, message := range req.Messages[:min(len(req.Messages), maxMessages)] {
			if message.Role != llm.System {
				continue
			}
			for _, part := range message.Parts {
				for rest := unquoted(part.Literal); len(rest) > 0 && pieces <= maxPieces; {
					piece, endsLine := rest, true
					if pieces < maxPieces && size < maxSplit {
						piece, endsLine = firstPiece(rest[:min(len(rest), 4*maxExcerpt)])
					}
					if !yield(number+1, piece) {
						return
					}
					rest, pieces, size = rest[len(piece):], pieces+1, size+len(piece)
					if endsLine || len(rest) == 0 {
						number++
					}
				}
			}
		}
	}
}

func firstPiece(escaped []byte) (piece []byte, endsLine bool) {
	for at := 0; at < len(escaped)-1 && !endsLine; at += 2 {
		i := bytes.IndexByte(escaped[at:len(escaped)-1], '\\')
		if i < 0 {
			break
		}
		if at += i; escaped[at+1] == 'n' {
			escaped, endsLine = escaped[:at+2], true
		}
	}
	if len(escaped) > maxExcerpt {
		for _, stop := range []string{". ", "。"} {
			if i := bytes.Index(escaped, []byte(stop)); i >= 0 && i+len(stop) < len(escaped) {
				return escaped[:i+len(stop)], false
			}
		}
	}
	return escaped, endsLine
}

// difference is how a request departs from an earlier one.
type difference struct {
	aspects []aspect
	// pieces are the first few of the prompt's that changed.
	pieces []int
	// distance is 0 within a partition. It grows by 1 with each aspect, and up to 1 with the prompt.
	distance float64
}

func (f *fingerprint) from(earlier *fingerprint) (d difference) {
	if f.partition == earlier.partition {
		return d
	}
	for key, hash := range f.aspects {
		if earlier.aspects[key] != hash {
			d.aspects = append(d.aspects, key)
		}
	}
	for key := range earlier.aspects {
		if _, ok := f.aspects[key]; !ok {
			d.aspects = append(d.aspects, key)
		}
	}
	const maxNamed = 6
	changed := 0
	for i, hash := range f.prompt {
		if i < len(earlier.prompt) && earlier.prompt[i] == hash {
			continue
		}
		// Where pieces were added or removed, the later ones have only moved.
		if changed++; changed == 1 || changed <= maxNamed && len(f.prompt) == len(earlier.prompt) {
			d.pieces = append(d.pieces, i)
		}
	}
	if changed == 0 && len(f.prompt) < len(earlier.prompt) {
		d.aspects = append(d.aspects, aspect{kindPrompt, "its end"})
	}
	d.distance = 1 + float64(len(d.aspects)) + float64(changed)/float64(max(len(f.prompt), 1))
	return d
}
