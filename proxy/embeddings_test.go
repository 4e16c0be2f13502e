package proxy_test

import (
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func embeddingsRequest(t *testing.T, dimensions string, inputs ...string) []byte {
	return with(t, fake.Body(fake.Embeddings, "text-embedding-3-small", false, "", inputs...), "dimensions", dimensions)
}

func requireVectors(t *testing.T, got *servertest.Reply, asBase64 bool, dimensions int, inputs ...string) {
	t.Helper()
	data := gjson.GetBytes(got.Body, "data").Array()
	require.Len(t, data, len(inputs))
	for i, item := range data {
		require.EqualValues(t, i, item.Get("index").Int())
		vector := make([]float32, dimensions)
		if asBase64 {
			raw, err := base64.StdEncoding.DecodeString(item.Get("embedding").Str)
			require.NoError(t, err)
			_, err = binary.Decode(raw, binary.LittleEndian, vector)
			require.NoError(t, err)
		} else {
			for j, value := range item.Get("embedding").Array() {
				vector[j] = float32(value.Float())
			}
		}
		require.Equal(t, fake.Vector(inputs[i], dimensions), vector)
	}
}

func TestOnlyMissingInputsGoUpstream(t *testing.T) {
	s := servertest.Start(t)
	s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p")).Is("miss")
	partial := s.Post(fake.Embeddings, embeddingsRequest(t, "8", "q", "p", "r"))
	require.Contains(t, partial.Header.Get("Cache-Status"), "fwd=partial")
	require.Equal(t, []string{"q", "r"}, s.Provider.Last().Inputs)
	requireVectors(t, partial, false, 8, "q", "p", "r")

	hit := s.Post(fake.Embeddings, embeddingsRequest(t, "8", "q", "p", "r")).Is("exact")
	require.JSONEq(t, string(partial.Body), string(hit.Body))
	requireVectors(t, s.Post(fake.Embeddings, embeddingsRequest(t, "16", "p")).Is("miss"), false, 16, "p")
	s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p"), "Reprise-Budget: history=3000").Is("exact")
	s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p"), "Authorization: Bearer sk-other").Is("miss")
	s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p"), noCache).Is("miss")
}

func TestRandomBatchesGetEachVectorAtItsOwnIndex(t *testing.T) {
	s := servertest.Start(t)
	random := rand.New(rand.NewPCG(3, 4))
	var seen []string
	for range 60 {
		inputs := make([]string, 1+random.IntN(6))
		for i := range inputs {
			inputs[i] = string(rune('あ' + random.IntN(40)))
		}
		request, asBase64 := embeddingsRequest(t, "8", inputs...), random.IntN(2) == 0
		if asBase64 {
			request = with(t, request, "encoding_format", `"base64"`)
		}
		calls := s.Provider.Calls()
		requireVectors(t, s.Post(fake.Embeddings, request), asBase64, 8, inputs...)
		if s.Provider.Calls() > calls {
			require.False(t, slices.ContainsFunc(s.Provider.Last().Inputs, func(input string) bool { return slices.Contains(seen, input) }))
		}
		seen = append(seen, inputs...)
	}
}

func TestABatchNeverMixesTheVectorsOfTwoModels(t *testing.T) {
	for _, old := range []string{`{"model":"old","data":[{"embedding":[1,0,0,0,0,0,0,0]}]}`, `{"model":"text-embedding-3-small","data":[{"embedding":[1,0]}]}`} {
		for _, alsoStored := range []bool{false, true} {
			s := servertest.Start(t)
			reply(s, fake.Reply{Raw: old})
			s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p")).Is("miss")
			reply(s, fake.Reply{})
			if alsoStored {
				s.Post(fake.Embeddings, embeddingsRequest(t, "8", "q")).Is("miss")
			}
			requireVectors(t, s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p", "q")).Is("miss"), false, 8, "p", "q")
		}
	}
}

func TestEqualBatchesShareOneCallAndErrorsAreRelayed(t *testing.T) {
	s := servertest.Start(t)
	release := hold(s, fake.Reply{})
	wait := burst(t, fake.Embeddings, embeddingsRequest(t, "8", "p", "q"), 4, s)
	release()
	for _, got := range wait() {
		requireVectors(t, got, false, 8, "p", "q")
	}
	require.Equal(t, 1, s.Provider.Calls())

	reply(s, fake.Reply{Status: 429})
	require.Equal(t, 429, s.Post(fake.Embeddings, embeddingsRequest(t, "8", "p", "r")).Status)
}
