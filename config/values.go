package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Address is a host and port to listen on.
type Address string

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	_, port, err := net.SplitHostPort(string(text))
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return errors.New("must be a host and port, such as 127.0.0.1:8080")
	}
	*a = Address(text)
	return nil
}

// Loopback reports whether only this machine can reach the address.
func (a Address) Loopback() bool {
	host, _, _ := net.SplitHostPort(string(a))
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// URL is an HTTP base URL, without a trailing slash. Its URL is nil if unset.
type URL struct{ URL *url.URL }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(strings.TrimRight(string(text), "/"))
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("must be a URL that starts with http:// or https://")
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("must not hold a user, password, query or fragment")
	}
	u.URL = parsed
	return nil
}

// IsSet reports whether the setting has a value.
func (u URL) IsSet() bool { return u.URL != nil }

func (u URL) String() string {
	if u.URL == nil {
		return ""
	}
	return u.URL.String()
}

// Size is a number of bytes.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64/2 {
		return errors.New("must be a size above zero, such as 64MB or 1GiB")
	}
	*s = Size(n)
	return nil
}

// Fraction is a number above 0 and at most 1.
type Fraction float64

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fraction) UnmarshalText(text []byte) error {
	n, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(n > 0 && n <= 1) {
		return errors.New("must be a number above 0 and at most 1")
	}
	*f = Fraction(n)
	return nil
}

// Threshold is "auto" (the zero value), "off" or a cosine.
type Threshold struct {
	Off    bool
	Cosine Fraction
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Threshold) UnmarshalText(text []byte) error {
	*t = Threshold{Off: string(text) == "off"}
	if !t.Off && string(text) != "auto" && t.Cosine.UnmarshalText(text) != nil {
		return errors.New("must be auto, off, or a cosine above 0 and at most 1")
	}
	return nil
}

// ClientKeys maps each key that clients may present to its tenant's name.
type ClientKeys map[string]string

// UnmarshalText reads tenant:key pairs, separated by commas or white space.
func (c *ClientKeys) UnmarshalText(text []byte) error {
	keys := ClientKeys{}
	pairs := strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, pair := range pairs {
		tenant, key, _ := strings.Cut(pair, ":")
		if tenant == "" || key == "" {
			return fmt.Errorf("item %d must have the form tenant:key", i+1)
		}
		if other, taken := keys[key]; taken && other != tenant {
			return fmt.Errorf("item %d gives one key to two tenants", i+1)
		}
		keys[key] = tenant
	}
	if len(keys) == 0 {
		return errors.New("must hold at least one tenant:key pair")
	}
	*c = keys
	return nil
}
