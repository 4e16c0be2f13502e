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

func randomMatrix(random *rand.Rand, rows, columns int, spread float64) (m matrix) {
	m.resize(rows, columns)
	for i := range m.values {
		m.values[i] = float32(random.NormFloat64() * spread)
	}
	return m
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// checkDense compares a layer with the definition of one. The tolerance is a
// share of the largest product that rows of those lengths could have.
func checkDense(t *testing.T, tolerance float64, build func(weights matrix, bias []float32) dense) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, in := range []int{Width, hiddenWidth} {
		weights, bias := randomMatrix(random, 2*panelWidth, in, 1), randomMatrix(random, 1, 2*panelWidth, 1).values
		layer := build(weights, bias)
		for rows := 4; rows <= 9; rows++ {
			src, dst := randomMatrix(random, rows, in, 1), randomMatrix(random, rows, len(bias), 1)
			// The extremes: nothing, all in one value, and the largest product.
			clear(src.values[:2*in])
			src.row(1)[rows] = 500 * float32(1-rows%2*2)
			copy(src.row(2), weights.row(rows))
			layer.apply(dst, src, new(scratch))
			for row := range rows {
				for out, b := range bias {
					x, w := src.row(row), weights.row(out)
					require.InDelta(t, dot(x, w)+float64(b), dst.row(row)[out], tolerance*math.Sqrt(dot(x, x)*dot(w, w))+1e-6)
				}
			}
		}
	}
}

func TestTheFloatLayerMultiplies(t *testing.T) {
	checkDense(t, 1e-4, newFloatDense)
}

func TestGELUFollowsItsDefinition(t *testing.T) {
	x := randomMatrix(rand.New(rand.NewPCG(1, 2)), 1, hiddenWidth, 3).values
	x[0], x[1], x[2] = 0, 1e6, -1e6
	got := slices.Clone(x)
	gelu(got)
	for i, v := range x {
		require.InDelta(t, float64(v)*(1+math.Erf(float64(v)/math.Sqrt2))/2, got[i], 1e-5, v)
	}
}

func TestSoftmaxFollowsItsDefinitionAtAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 2*panelWidth; n++ {
		scores := randomMatrix(random, n, panelWidth, float64(n%3*100+1))
		got := matrix{slices.Clone(scores.values), panelWidth}
		softmax(got)
		for column := range panelWidth {
			var x []float64
			for row := range n {
				x = append(x, float64(scores.row(row)[column]))
			}
			top, sum := slices.Max(x), 0.0
			for _, v := range x {
				sum += math.Exp(v - top)
			}
			for row, v := range x {
				require.InDelta(t, math.Exp(v-top)/sum, got.row(row)[column], 1e-5)
			}
		}
	}
}

const testWords, testTokens = 50, 40

// randomModel returns a safetensors file with one layer.
func randomModel(t *testing.T) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	header, data := map[string]tensorInfo{}, []byte{}
	put := func(name string, shape ...int) {
		start := int64(len(data))
		data, _ = binary.Append(data, binary.LittleEndian, randomMatrix(random, shape[0], append(shape, 1)[1], 0.1).values)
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
