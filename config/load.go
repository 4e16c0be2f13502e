package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"github.com/reprise-proxy/reprise/internal/duration"
)

// Prefix starts the name of every setting.
const Prefix = "REPRISE_"

// Load reads the settings from the process's environment and, below it in
// precedence, from envFile if that is not empty.
func Load(envFile string) (*Config, error) {
	variables := map[string]string{}
	if envFile != "" {
		var err error
		if variables, err = readEnvFile(envFile); err != nil {
			return nil, fmt.Errorf("--env-file: %w", err)
		}
	}
	overlay(variables, env.ToMap(os.Environ()))
	return Parse(variables)
}

// Parse reads the settings from variables. An empty value counts as unset.
// Its error names every variable that is wrong, and quotes no secret.
func Parse(variables map[string]string) (*Config, error) {
	values, err := settingValues(variables)
	if err != nil {
		return nil, err
	}
	cfg := &Config{
		UpstreamKeyFile:  strings.TrimSpace(variables[Prefix+"UPSTREAM_KEY_FILE"]),
		AnthropicKeyFile: strings.TrimSpace(variables[Prefix+"ANTHROPIC_KEY_FILE"]),
	}
	parsers := map[reflect.Type]env.ParserFunc{reflect.TypeFor[time.Duration](): func(text string) (any, error) { return duration.Parse(text) }}
	if err := env.ParseWithOptions(cfg, env.Options{Prefix: Prefix, Environment: values, FuncMap: parsers}); err != nil {
		return nil, explain(err)
	}
	if err := errors.Join(cfg.checkTags(), cfg.checkCombinations()); err != nil {
		return nil, err
	}
	return cfg, cfg.deriveDefaults()
}

// settings returns the fields of Config by the name of their variable.
func settings() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Config]()) {
		if name := field.Tag.Get("env"); name != "" {
			fields[Prefix+name] = field
		}
	}
	return fields
}

// settingValues picks Reprise's variables, and reads secrets from their files.
func settingValues(variables map[string]string) (map[string]string, error) {
	known := settings()
	values := map[string]string{}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := strings.TrimSpace(variables[name])
		secret, _ := strings.CutSuffix(name, "_FILE")
		_, isSetting := known[name]
		switch {
		case !strings.HasPrefix(name, Prefix):
		case isSetting:
			values[name] = value
		case known[secret].Tag.Get("secret") == "":
			problems = append(problems, fmt.Errorf("%s: no such setting; config.example.env lists them all", name))
		case value == "":
		case values[secret] != "":
			problems = append(problems, fmt.Errorf("%s: set either this or %s", name, secret))
		default:
			text, err := readText(value)
			if values[secret] = strings.TrimSpace(text); err == nil && values[secret] == "" {
				err = errors.New("the file is empty")
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	return values, errors.Join(problems...)
}

// explain restates the library's errors in terms of variables and rules.
func explain(err error) error {
	all, ok := errors.AsType[env.AggregateError](err)
	if !ok {
		return err
	}
	problems := slices.Clone(all.Errors)
	for i, problem := range problems {
		parse, ok := errors.AsType[env.ParseError](problem)
		if !ok {
			continue
		}
		field, _ := reflect.TypeFor[Config]().FieldByName(parse.Name)
		rule := parse.Err.Error()
		switch field.Type {
		case reflect.TypeFor[time.Duration]():
			rule = "must be a duration with a unit, such as 250ms, 90s, 24h or 7d"
		case reflect.TypeFor[int]():
			rule = "must be a whole number"
		case reflect.TypeFor[bool]():
			rule = "must be true or false"
		}
		problems[i] = fmt.Errorf("%s%s: %s", Prefix, field.Tag.Get("env"), rule)
	}
	return errors.Join(problems...)
}
