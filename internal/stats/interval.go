package stats

import "math"

// Interval returns Wilson's two-sided 95% interval for a rate, after wrong
// errors in n trials. With no trials it is 0 to 1.
func Interval(wrong, n int) (low, high float64) {
	const z = 1.959964
	if n == 0 {
		return 0, 1
	}
	k, trials := float64(wrong), float64(n)
	centre := (k + z*z/2) / (trials + z*z)
	reach := z * math.Sqrt(k*(trials-k)/trials+z*z/4) / (trials + z*z)
	// Rounding must not leave the observed rate outside.
	return min(max(centre-reach, 0), k/trials), max(min(centre+reach, 1), k/trials)
}
