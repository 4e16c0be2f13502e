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
	limit := &budget{steps: maxSteps}
	compiled, err := compile(schema, limit)
	if err != nil {
		return ErrUncheckable
	}
	var value any
	if _, err := rawjson.ParseAtMost(text, maxSteps); err != nil || json.Unmarshal(text, &value) != nil {
		return ErrMismatch
	}
	limit.deadline = time.Now().Add(maxTime)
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

func compile(schema []byte, limit *budget) (*jsonschema.Schema, error) {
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
	compiler.UseRegexpEngine(limit.compilePattern)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}
