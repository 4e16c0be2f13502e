package bert

// dense is a linear layer. Its weights lie panel after panel, in the order in
// which a pass reads them.
type dense struct {
	weights, bias []float32
}

type denseScratch struct{}

// newDense takes a row of weights for each output.
func newDense(weights, bias []float32) dense {
	in := len(weights) / len(bias)
	d := dense{weights: make([]float32, len(weights)), bias: bias}
	for out := range bias {
		panel := d.weights[out/panelWidth*panelWidth*in:]
		for i, weight := range weights[out*in:][:in] {
			panel[i*panelWidth+out%panelWidth] = weight
		}
	}
	return d
}

func (d dense) apply(dst, src matrix, _ *denseScratch) {
	rows, in := src.rows(), src.stride
	for out := 0; out < len(d.bias); out += panelWidth {
		multiplyPanel(dst.from(0, out), src, matrix{d.weights[out*in:], panelWidth}, rows, in)
	}
	for row := range rows {
		add(dst.row(row), d.bias)
	}
}
