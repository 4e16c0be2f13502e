// Package schema checks JSON against a JSON Schema that a client sent, within
// bounds on time and memory.
package schema

import (
	"encoding/json/v2"
	"errors"
	"reflect"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

const (
	maxSchemaValues = 10_000 // compiling takes quadratic time
	maxSteps        = 200_000
	maxTime         = time.Second
)

// These errors quote neither the schema nor the text.
var (
	ErrMismatch    = errors.New("the text does not satisfy the schema")
	ErrUncheckable = errors.New("the schema is invalid, refers to another document or is too costly to check")
)

// Check returns nil if text is JSON that satisfies the schema.
func Check(schema, text []byte) error {
	compiled, err := compile(schema)
	if err != nil {
		return ErrUncheckable
	}
	var value any
	if _, err := rawjson.ParseAtMost(text, maxSteps); err != nil || json.Unmarshal(text, &value) != nil {
		return ErrMismatch
	}
	limit := budget{steps: maxSteps, deadline: time.Now().Add(maxTime)}
	limit.attach(reflect.ValueOf(compiled), map[*jsonschema.Schema]bool{})
	err = compiled.Validate(value)
	switch {
	case limit.steps < 0:
		return ErrUncheckable
	case err != nil:
		return ErrMismatch
	}
	return nil
}

func compile(schema []byte) (*jsonschema.Schema, error) {
	// Dynamic references lead to subschemas that budget.attach cannot reach.
	root, err := rawjson.ParseAtMost(rawjson.Respell(schema), maxSchemaValues)
	if err != nil || root.Contains("$dynamicRef", "$recursiveRef") {
		return nil, ErrUncheckable
	}
	var document any
	if err := json.Unmarshal(schema, &document); err != nil {
		return nil, err
	}
	const location = "reprise:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil) // the default one reads files
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// budget ends a validation that runs too long, as one can with references that
// double the work at each level. The library cannot be cancelled, but it calls
// a subschema's Format before it descends, and goes no deeper if that fails.
type budget struct {
	steps    int
	deadline time.Time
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
		branches := len(s.AllOf) + len(s.AnyOf) + len(s.OneOf)
		s.Format = &jsonschema.Format{Validate: func(value any) error { return b.spend(1 + branches + children(value)) }}
		for _, field := range v.Elem().Fields() {
			if field.CanInterface() {
				b.attach(field, seen)
			}
		}
	}
}

func (b *budget) spend(steps int) error {
	if b.steps -= steps; b.steps < 0 || time.Now().After(b.deadline) {
		b.steps = -1
		return ErrUncheckable
	}
	return nil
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
