package bert

import (
	"bytes"
	"encoding/binary"
	"encoding/json/v2"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testWords, testTokens = 50, 40

// randomModel returns a safetensors file with one layer.
func randomModel(t *testing.T) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	header, data := map[string]tensorInfo{}, []byte{}
	put := func(name string, shape ...int) {
		start := int64(len(data))
		for range shape[0] * append(shape, 1)[1] {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(random.NormFloat64()/10)))
		}
		header[name] = tensorInfo{"F32", shape, []int64{start, int64(len(data))}}
	}
	for name, rows := range map[string]int{"word": testWords, "position": testTokens, "token_type": 2} {
		put("embeddings."+name+"_embeddings.weight", rows, Width)
	}
	const layer, attention = "encoder.layer.0.", "encoder.layer.0.attention."
	for name, shape := range map[string][]int{
		"embeddings.LayerNorm": {Width}, attention + "output.LayerNorm": {Width}, layer + "output.LayerNorm": {Width},
		attention + "self.query": {Width, Width}, attention + "self.key": {Width, Width},
		attention + "self.value": {Width, Width}, attention + "output.dense": {Width, Width},
		layer + "intermediate.dense": {hiddenWidth, Width}, layer + "output.dense": {Width, hiddenWidth},
	} {
		put(name+".weight", shape...)
		put(name+".bias", shape[0])
	}
	encoded, err := json.Marshal(header)
	require.NoError(t, err)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(encoded))), encoded, data)
}

func TestEarlierTextsDoNotChangeAResult(t *testing.T) {
	e, err := Load(bytes.NewReader(randomModel(t)), 1, testTokens)
	require.NoError(t, err)
	e.layers = append(e.layers, e.layers[0])
	words := rand.New(rand.NewPCG(1, 2)).Perm(testWords)
	first := map[int]States{}
	for _, n := range []int{1, 2, 6, 13, 33, 13, 6, 2, 1} {
		states, err := e.Encode(words[:n])
		require.NoError(t, err)
		if before, ok := first[n]; ok {
			assert.Equal(t, before, states)
		}
		first[n] = states
	}
}

func TestBadFilesAndTokensAreErrors(t *testing.T) {
	file := randomModel(t)
	for _, damaged := range [][]byte{nil, file[:100], file[:len(file)/2], bytes.Repeat([]byte{0xff}, 100)} {
		_, err := Load(bytes.NewReader(damaged), 1, testTokens)
		assert.Error(t, err)
	}
	_, err := Load(bytes.NewReader(file), 2, testTokens)
	assert.ErrorContains(t, err, "encoder.layer.1.")

	e, err := Load(bytes.NewReader(file), 1, testTokens)
	require.NoError(t, err)
	for _, ids := range [][]int{{}, {-1}, {testWords}, make([]int, testTokens+1)} {
		_, err := e.Encode(ids)
		assert.Error(t, err, ids)
	}
}
