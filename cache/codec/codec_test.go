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
	want := storetest.Entry("a", storetest.Pinned, func(e *cache.Entry) { e.ExactOnly = true })
	// A field that is added to Entry or Usage must be added to the codec.
	for _, value := range []reflect.Value{reflect.ValueOf(*want), reflect.ValueOf(want.Usage)} {
		for i := range value.NumField() {
			require.False(t, value.Field(i).IsZero(), value.Type().Field(i).Name)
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

func TestASealedPayloadOpensOnlyUnderItsOwnHead(t *testing.T) {
	key := storetest.SealKey(t, "1")
	_, payload := codec.Encode(storetest.Entry("a"), key)
	head, _ := codec.Encode(storetest.Entry("a", func(e *cache.Entry) { e.Tenant = "other" }), key)
	_, err := codec.Decode(head, payload, key)
	require.ErrorIs(t, err, seal.ErrWrongKey)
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
