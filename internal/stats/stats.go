// Package stats bounds an error rate from a count of errors.
package stats

import "math"

// risk is the chance that the true rate lies above a bound.
const risk = 0.05

// UpperBound returns the exact (Clopper-Pearson) one-sided 95% upper bound on
// a rate, after wrong errors in n trials. With no trials it is 1.
func UpperBound(wrong, n int) float64 {
	if wrong >= n {
		return 1
	}
	low, high := float64(wrong)/float64(n), 1.0
	for range 50 {
		if mid := (low + high) / 2; atMost(wrong, n, mid) > risk {
			low = mid
		} else {
			high = mid
		}
	}
	return high
}

// atMost is the chance of k errors or fewer in n trials at rate p. It needs
// p >= k/n: the terms then shrink from k downwards, so the sum can stop early.
func atMost(k, n int, p float64) float64 {
	term := math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) +
		float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	sum := term
	for i := k; i > 0 && term > sum*1e-16; i-- {
		term *= float64(i) / float64(n-i+1) * (1 - p) / p
		sum += term
	}
	return sum
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}

// Needed returns how many trials without one error bring UpperBound down to
// maxWrong. No number does for a maxWrong of 0, which gives math.MaxInt32.
func Needed(maxWrong float64) int {
	switch {
	case maxWrong <= 0:
		return math.MaxInt32
	case maxWrong >= 1:
		return 0
	}
	return int(min(math.Ceil(math.Log(risk)/math.Log1p(-maxWrong)), math.MaxInt32))
}
