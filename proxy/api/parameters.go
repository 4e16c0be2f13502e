package api

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"

	"github.com/reprise-proxy/reprise/session"
)

// parameters reads a query, and keeps the first thing that was wrong with it.
type parameters struct {
	url.Values
	err error
}

func (c Call) parameters() *parameters {
	values, err := url.ParseQuery(c.URL.RawQuery)
	if err != nil {
		// A user that is silently dropped would name someone else's session.
		err = &session.InputError{Code: "invalid_parameter", Message: "the query is not URL-encoded"}
	}
	return &parameters{values, err}
}

func (p *parameters) refuse(message string) {
	p.err = cmp.Or(p.err, error(&session.InputError{Code: "invalid_parameter", Message: message}))
}

func (p *parameters) number(name string, otherwise, least, most int) int {
	if !p.Has(name) {
		return otherwise
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < least || n > most {
		p.refuse(fmt.Sprintf("the parameter %s must be a whole number from %d to %d", name, least, most))
	}
	return n
}

func (p *parameters) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(p.Get(name), "false"))
	if err != nil {
		p.refuse("the parameter " + name + " must be true or false")
	}
	return on
}

// admit returns an error if the call's parameters are wrong, or its credential
// is not known to work.
func (c Call) admit(query *parameters) error {
	if query.err != nil {
		return query.err
	}
	// The check may ask the provider, for whom these are not meant.
	rest := c.URL.Query()
	for _, name := range []string{"user", "limit", "last", "after", "all", "format", "order", "stream"} {
		rest.Del(name)
	}
	return c.Authorise(rest.Encode())
}
