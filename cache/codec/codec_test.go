package codec_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
	"github.com/reprise-proxy/reprise/cache/storetest"
	"github.com/reprise-proxy/reprise/internal/seal"
)

func TestEveryFieldRoundTripsAtTheStatedSize(t *testing.T) {
	want := storetest.Entry("a", storetest.Pinned, func(e *cache.Entry) { e.ExactOnly, e.Basis.Asker, e.Context.User = true, "asker", "ann" })
	// An exported field that is added to Entry or Usage must be added to the codec.
	for _, value := range []reflect.Value{reflect.ValueOf(*want), reflect.ValueOf(want.Usage)} {
		for i := range value.NumField() {
			field := value.Type().Field(i)
			require.False(t, field.IsExported() && value.Field(i).IsZero(), field.Name)
		}
	}
	for _, key := range []*seal.Key{nil, storetest.SealKey(t, "1")} {
		for _, want := range []*cache.Entry{want, {}, storetest.Entry("b", func(e *cache.Entry) { e.Text = string(make([]byte, 70_000)) })} {
			head, payload := codec.Encode(want, key)
			require.EqualValues(t, len(head)+len(payload), codec.Size(want, key))
			got, err := codec.Decode(head, payload, key)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestASealedPayloadOpensOnlyUnderItsOwnHeadAndKey(t *testing.T) {
	key := storetest.SealKey(t, "1")
	own, payload := codec.Encode(storetest.Entry("a"), key)
	head, _ := codec.Encode(storetest.Entry("a", func(e *cache.Entry) { e.Tenant = "other" }), key)
	_, err := codec.Decode(head, payload, key)
	require.ErrorIs(t, err, codec.ErrDamaged)
	_, err = codec.Decode(own, payload, storetest.SealKey(t, "2"))
	require.ErrorIs(t, err, seal.ErrWrongKey)
}

func TestAnEntryWithAnyByteAlteredOrMissingIsRefused(t *testing.T) {
	for _, key := range []*seal.Key{nil, storetest.SealKey(t, "1")} {
		head, payload := codec.Encode(storetest.Entry("a"), key)
		for _, part := range [][]byte{head, payload} {
			for i := range part {
				for range 255 {
					part[i]++
					if _, err := codec.Decode(head, payload, key); err == nil {
						t.Fatalf("byte %d of %d passed as %d", i, len(part), part[i])
					}
				}
				part[i]++
			}
		}
		for n := range payload {
			_, err := codec.Decode(head, payload[:n], key)
			require.ErrorIs(t, err, codec.ErrDamaged)
		}
		_, err := codec.Decode(head, payload, key)
		require.NoError(t, err)
	}
}

func TestAPayloadWithoutAChecksumOpensOnlyUnderAHeadOfFormat1(t *testing.T) {
	head, _ := codec.Encode(storetest.Entry("a"), nil)
	payload := []byte("\x00\x02Q\x02Tbody")
	_, err := codec.Decode(head, payload, nil)
	require.ErrorIs(t, err, codec.ErrDamaged)

	head[2*len(cache.Key{})] = 0 // its flags
	e, err := codec.Decode(head, payload, nil)
	require.NoError(t, err)
	require.Equal(t, []string{"Q", "T", "body"}, []string{e.Question, e.Text, string(e.Body)})
}

func TestAnAlteredVectorIsLeftOut(t *testing.T) {
	e, want := storetest.Entry("a"), cache.Vector{Model: "m", Values: []float32{0.6, 0.8}}
	head, _ := codec.Encode(e, nil)
	vector := codec.EncodeVector(e.Key, want, nil)
	point, _ := codec.DecodePoint(head, vector, nil, storetest.Start)
	require.Equal(t, want, point.Vector)
	for i := range vector {
		vector[i] ^= 2
		point, _ = codec.DecodePoint(head, vector, nil, storetest.Start)
		require.Zero(t, point.Vector, "byte %d", i)
		vector[i] ^= 2
	}
}

func TestNanosHoldsAtItsLimits(t *testing.T) {
	require.EqualValues(t, int64(math.MaxInt64), codec.Nanos(storetest.Forever))
	require.EqualValues(t, int64(math.MinInt64), codec.Nanos(time.Time{}))
	require.Equal(t, storetest.Start.UnixNano(), codec.Nanos(storetest.Start))
}

func FuzzDamagedBytesAreRefusedOrDecodeStably(f *testing.F) {
	head, payload := codec.Encode(storetest.Entry("a"), nil)
	for n := range head {
		f.Add(head[:n], payload)
		f.Add(head, payload[:n%len(payload)])
	}
	f.Fuzz(func(t *testing.T, head, payload []byte) {
		codec.DecodePoint(head, payload, nil, storetest.Start)
		if e, err := codec.Decode(head, payload, nil); err == nil {
			head, payload = codec.Encode(e, nil)
			again, err := codec.Decode(head, payload, nil)
			require.NoError(t, err)
			require.Equal(t, e, again)
		}
	})
}
