// Package codec turns entries and vectors into the bytes that stores keep,
// and holds the few rules that all stores apply alike.
//
// An entry has two parts. Its head holds what a store selects and expires by,
// and is never encrypted, so that a purge works without the key. Its payload
// holds the other fields and the body, and a checksum of both parts.
package codec

import (
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/seal"
)

// ErrDamaged reports bytes that are not as this package wrote them.
var ErrDamaged = errors.New("stored data is damaged")

// The bits of a head's flags.
const (
	exactOnly = 1 << iota
	pinned
	// hasChecksum repeats what the payload's first byte says, so that damage to
	// one of them cannot make an entry pass for one of format 1, which has none.
	hasChecksum
)

// flagsOffset is where the flags stand in a head: after two keys.
const flagsOffset = 2 * len(cache.Key{})

// Encode returns an entry's head and payload. A nil key leaves the payload in
// the clear.
func Encode(e *cache.Entry, key *seal.Key) (head, payload []byte) {
	head = encodeHead(e)
	return head, wrap(head, key, encodeFields(e), e.Body)
}

// Size returns how many bytes Encode writes, without encrypting or copying
// the body.
func Size(e *cache.Entry, key *seal.Key) int64 {
	return int64(len(encodeHead(e)) + overhead(key) + len(encodeFields(e)) + len(e.Body))
}

// Decode reverses Encode. The entry's Body may share memory with payload.
func Decode(head, payload []byte, key *seal.Key) (*cache.Entry, error) {
	e, err := DecodeHead(head)
	if err != nil {
		return nil, err
	}
	checked := head[flagsOffset]&hasChecksum != 0
	if len(payload) == 0 || checked != (payload[0]&checksummed != 0) {
		return nil, ErrDamaged
	}
	r, err := unwrap(payload, head, key)
	if err != nil {
		return nil, err
	}
	if checked {
		err = decodeFields(e, reader{data: r.take(r.int())})
	} else {
		e.Question, e.Text = r.string(), r.string()
	}
	if err := cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	if len(r.data) > 0 {
		e.Body = r.data
	}
	return e, nil
}

// encodeFields writes the fields of a payload, after their total length. To add
// a field, append it here and read it last in decodeFields, if r.data is not
// empty by then. Older and newer entries then stay readable.
func encodeFields(e *cache.Entry) []byte {
	b := appendString(nil, e.Question)
	b = appendString(b, e.Text)
	b = appendOptional(appendOptional(b, e.Basis), e.Context)
	return append(binary.AppendVarint(nil, int64(len(b))), b...)
}

// appendOptional writes a struct as JSON, or as nothing if it is zero.
func appendOptional[T comparable](b []byte, value T) []byte {
	var text []byte
	if value != *new(T) {
		text, _ = json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // it holds nothing that can fail
	}
	return appendString(b, string(text))
}

func decodeFields(e *cache.Entry, r reader) error {
	e.Question, e.Text = r.string(), r.string()
	for _, field := range []any{&e.Basis, &e.Context} {
		if len(r.data) == 0 {
			break
		}
		if text := r.take(r.int()); len(text) > 0 && json.Unmarshal(text, field) != nil {
			return ErrDamaged
		}
	}
	return r.err
}

func encodeHead(e *cache.Entry) []byte {
	flags := byte(hasChecksum)
	if e.ExactOnly {
		flags |= exactOnly
	}
	if e.Pinned {
		flags |= pinned
	}
	b := append(make([]byte, 0, 320), e.Key[:]...)
	b = append(b, e.Partition[:]...)
	b = append(b, flags)
	b = appendTime(appendTime(appendTime(b, e.Created), e.Expires), e.Discard)
	for _, n := range []int{e.Usage.Input, e.Usage.CacheRead, e.Usage.CacheWrite, e.Usage.CacheWriteLong, e.Usage.Output} {
		b = binary.AppendVarint(b, int64(n))
	}
	for _, s := range []string{e.Tenant, e.User, e.Model, e.Format} {
		b = appendString(b, s)
	}
	for _, tag := range e.Tags {
		b = appendString(b, tag)
	}
	return b
}

// DecodeHead returns an entry without the fields of its payload. Only Decode
// can tell whether a head has been altered.
func DecodeHead(head []byte) (*cache.Entry, error) {
	r := reader{data: head}
	e := new(cache.Entry)
	copy(e.Key[:], r.take(int64(len(e.Key))))
	copy(e.Partition[:], r.take(int64(len(e.Partition))))
	flags := r.byte()
	e.ExactOnly, e.Pinned = flags&exactOnly != 0, flags&pinned != 0
	e.Created, e.Expires, e.Discard = r.time(), r.time(), r.time()
	for _, n := range []*int{&e.Usage.Input, &e.Usage.CacheRead, &e.Usage.CacheWrite, &e.Usage.CacheWriteLong, &e.Usage.Output} {
		*n = int(r.int())
	}
	e.Tenant, e.User, e.Model, e.Format = r.string(), r.string(), r.string(), r.string()
	for len(r.data) > 0 {
		e.Tags = append(e.Tags, r.string())
	}
	if r.err != nil {
		return nil, r.err
	}
	return e, nil
}

// EncodeVector returns the bytes of an entry's vector. They are encrypted like
// a payload, since much of a question can be recovered from its vector.
func EncodeVector(entry cache.Key, v cache.Vector, key *seal.Key) []byte {
	b := make([]byte, 0, binary.MaxVarintLen32+len(v.Model)+4*len(v.Values))
	b = appendString(b, v.Model)
	for _, value := range v.Values {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(value))
	}
	return wrap(entry[:], key, b)
}

func decodeVector(entry cache.Key, data []byte, key *seal.Key) (cache.Vector, error) {
	r, err := unwrap(data, entry[:], key)
	if err != nil {
		return cache.Vector{}, err
	}
	model := r.string()
	if r.err != nil || len(r.data)%4 != 0 {
		return cache.Vector{}, ErrDamaged
	}
	values := make([]float32, len(r.data)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(r.data[4*i:]))
	}
	return cache.Vector{Model: model, Values: values}, nil
}

// DecodePoint returns the point of an entry, if it has one at this time. A
// vector that is absent or does not open is left zero.
func DecodePoint(head, vector []byte, key *seal.Key, now time.Time) (cache.Point, bool) {
	e, err := DecodeHead(head)
	if err != nil || !e.Discard.After(now) {
		return cache.Point{}, false
	}
	v, _ := decodeVector(e.Key, vector, key)
	if e.ExactOnly && v.Values == nil {
		return cache.Point{}, false
	}
	return cache.Point{Key: e.Key, Partition: e.Partition, Vector: v, Expires: e.Expires}, true
}
