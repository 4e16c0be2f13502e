package schema

import (
	"encoding/json/v2"
	"reflect"
	"regexp"
	"regexp/syntax"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// budget ends a validation that runs too long, as one can with references that
// double the work at each level. The library cannot be cancelled, but it calls
// a subschema's Format before it descends, and goes no deeper if that fails.
type budget struct {
	steps    int
	deadline time.Time // zero while the schema is compiled
}

func (b *budget) spend(steps int) error {
	if b.steps -= steps; b.steps < 0 || !b.deadline.IsZero() && time.Now().After(b.deadline) {
		b.steps = -1
		return ErrUncheckable
	}
	return nil
}

// attach sets the Format of every subschema that can be reached from v.
func (b *budget) attach(v reflect.Value, seen map[*jsonschema.Schema]bool) {
	switch v.Kind() {
	case reflect.Interface:
		b.attach(v.Elem(), seen)
	case reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			b.attach(element, seen)
		}
	case reflect.Pointer:
		s, _ := v.Interface().(*jsonschema.Schema)
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		s.Format = &jsonschema.Format{Validate: b.visitor(s)}
		for _, field := range v.Elem().Fields() {
			if field.CanInterface() {
				b.attach(field, seen)
			}
		}
	}
}

// visitor returns the function that is called for each value checked against s.
// It takes over enum and const, which the library would check before calling it.
func (b *budget) visitor(s *jsonschema.Schema) func(value any) error {
	var sets []map[string]bool
	if s.Enum != nil {
		sets = append(sets, setOf(s.Enum.Values...))
	}
	if s.Const != nil {
		sets = append(sets, setOf(*s.Const))
	}
	s.Enum, s.Const = nil, nil
	steps := 1 + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf) + len(s.Required)
	return func(value any) error {
		if err := b.spend(steps + children(value)); err != nil {
			return err
		}
		for _, allowed := range sets {
			if !allowed[canonical(value)] {
				return ErrMismatch
			}
		}
		return nil
	}
}

func children(value any) int {
	switch value := value.(type) {
	case []any:
		return len(value)
	case map[string]any:
		return len(value)
	}
	return 0
}

func setOf(values ...any) map[string]bool {
	set := map[string]bool{}
	for _, value := range values {
		set[canonical(value)] = true
	}
	return set
}

func canonical(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true)) // it was read from JSON
	return string(text)
}

// pattern is a regular expression that pays for a match before it starts one.
type pattern struct {
	*regexp.Regexp
	instructions int
	budget       *budget
}

func (b *budget) compilePattern(source string) (jsonschema.Regexp, error) {
	const longest, instructionsPerStep = 2000, 4
	if len(source) > longest || b.steps < 0 {
		return nil, ErrUncheckable
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if err := b.spend(len(program.Inst) / instructionsPerStep); err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(source)
	return pattern{compiled, len(program.Inst), b}, err
}

func (p pattern) MatchString(text string) bool {
	const comparisonsPerStep = 256
	return p.budget.spend(1+p.instructions*(len(text)/comparisonsPerStep)) == nil && p.Regexp.MatchString(text)
}
