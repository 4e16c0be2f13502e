// Package split divides every data set by topic into a training, a tuning and a
// sealed part. Constants are fitted on the first, designs are compared on the
// second, and nobody reads the third: it is only ever counted.
package split

import "crypto/sha256"

// Part is one of the three parts of a set.
type Part int

// The parts.
const (
	Training Part = iota
	Tuning
	Sealed
)

// Of returns the part of a test set that a topic belongs to: a third each. A
// row's topic is its group, or else its first question.
func Of(topic string) Part { return Part(sha256.Sum256([]byte(topic))[0] % 3) }

// OfTraining is Of for the verifier's training data, of which 13 topics in 16
// are for training. train/sets.py has the same rule.
func OfTraining(topic string) Part {
	switch first := sha256.Sum256([]byte(topic))[0]; {
	case first < 208:
		return Training
	case first < 240:
		return Tuning
	default:
		return Sealed
	}
}
