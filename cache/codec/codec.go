// Package codec turns entries and vectors into the bytes that stores keep,
// and holds the few rules that all stores apply alike.
//
// An entry has two parts. Its head holds what a store selects and expires by,
// and is never encrypted, so that a purge works without the key. Its payload
// holds the question, the text and the body.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/seal"
)

// ErrDamaged reports bytes that this package did not write.
var ErrDamaged = errors.New("stored data is damaged")

// The first byte of a payload or a vector.
const (
	plain  = 0
	sealed = 1
)

// sealOverhead is the nonce and the tag of AES-GCM.
const sealOverhead = 12 + 16

// The bits of a head's flags.
const (
	exactOnly = 1 << iota
	pinned
)

// Encode returns an entry's head and payload. A nil key leaves the payload in
// the clear.
func Encode(e *cache.Entry, key *seal.Key) (head, payload []byte) {
	head = encodeHead(e)
	payload = make([]byte, 1, 1+2*binary.MaxVarintLen32+len(e.Question)+len(e.Text)+len(e.Body))
	payload = appendString(payload, e.Question)
	payload = appendString(payload, e.Text)
	payload = append(payload, e.Body...)
	return head, protect(payload, head, key)
}

// Decode reverses Encode. The entry's Body may share memory with payload.
func Decode(head, payload []byte, key *seal.Key) (*cache.Entry, error) {
	e, err := DecodeHead(head)
	if err != nil {
		return nil, err
	}
	r, err := open(payload, head, key)
	if err != nil {
		return nil, err
	}
	e.Question, e.Text = r.string(), r.string()
	if r.err != nil {
		return nil, r.err
	}
	if len(r.data) > 0 {
		e.Body = r.data
	}
	return e, nil
}

func encodeHead(e *cache.Entry) []byte {
	var flags byte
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

// DecodeHead returns an entry without its Question, Text and Body.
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
	b := make([]byte, 1, 1+binary.MaxVarintLen32+len(v.Model)+4*len(v.Values))
	b = appendString(b, v.Model)
	for _, value := range v.Values {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(value))
	}
	return protect(b, entry[:], key)
}

func decodeVector(entry cache.Key, data []byte, key *seal.Key) (cache.Vector, error) {
	r, err := open(data, entry[:], key)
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

// protect encrypts data, whose first byte is plain, if there is a key.
func protect(data, label []byte, key *seal.Key) []byte {
	if key == nil {
		return data
	}
	return key.Seal([]byte{sealed}, data[1:], label)
}

func open(data, label []byte, key *seal.Key) (reader, error) {
	r := reader{data: data}
	switch kind := r.byte(); {
	case r.err != nil || kind > sealed:
		return r, ErrDamaged
	case kind == sealed:
		r.data, r.err = key.Open(r.data, label)
	}
	return r, r.err
}

// Size returns how many bytes Encode writes, without encrypting or copying
// the payload.
func Size(e *cache.Entry, key *seal.Key) int64 {
	var scratch [2 * binary.MaxVarintLen64]byte
	lengths := binary.AppendVarint(binary.AppendVarint(scratch[:0], int64(len(e.Question))), int64(len(e.Text)))
	size := len(encodeHead(e)) + 1 + len(lengths) + len(e.Question) + len(e.Text) + len(e.Body)
	if key != nil {
		size += sealOverhead
	}
	return int64(size)
}

// DecodePoint returns the point of an entry, if it has one at this time. A
// vector that is absent or does not open is left zero.
func DecodePoint(head, vector []byte, key *seal.Key, now time.Time) (cache.Point, bool) {
	e, err := DecodeHead(head)
	if err != nil || e.ExactOnly || !e.Discard.After(now) {
		return cache.Point{}, false
	}
	v, _ := decodeVector(e.Key, vector, key)
	return cache.Point{Key: e.Key, Partition: e.Partition, Vector: v, Expires: e.Expires}, true
}
