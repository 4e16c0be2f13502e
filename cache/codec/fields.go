package codec

import (
	"encoding/binary"
	"math"
	"time"
)

var earliest, latest = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)

// Nanos is t.UnixNano, held at its limits for times that would overflow it,
// such as a pinned entry's.
func Nanos(t time.Time) int64 {
	switch {
	case t.After(latest):
		return math.MaxInt64
	case t.Before(earliest):
		return math.MinInt64
	}
	return t.UnixNano()
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendVarint(b, int64(len(s))), s...)
}

func appendTime(b []byte, t time.Time) []byte {
	return binary.AppendVarint(binary.AppendVarint(b, t.Unix()), int64(t.Nanosecond()))
}

// reader takes fields off the front of data. After an error it is empty.
type reader struct {
	data []byte
	err  error
}

func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.data)) {
		r.data, r.err = nil, ErrDamaged
		return nil
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}

func (r *reader) byte() byte {
	if field := r.take(1); field != nil {
		return field[0]
	}
	return 0
}

func (r *reader) int() int64 {
	value, n := binary.Varint(r.data)
	if n <= 0 {
		r.data, r.err = nil, ErrDamaged
		return 0
	}
	r.data = r.data[n:]
	return value
}

func (r *reader) string() string { return string(r.take(r.int())) }

func (r *reader) time() time.Time { return time.Unix(r.int(), r.int()).UTC() }
