package config

import (
	"strings"
	"sync"
	"time"
)

// rereadAfter is how long a provider key from a file is used without a look at it.
const rereadAfter = time.Second

// CurrentKey returns a function that gives a held provider key. A key that came
// from a file follows that file, since Entra ID and Vertex tokens change about
// hourly. While the file is missing or empty, the last key stays.
func CurrentKey(key, file string) func() string {
	var mu sync.Mutex
	var read time.Time
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if file != "" && time.Since(read) > rereadAfter {
			if text, err := readText(file); err == nil && strings.TrimSpace(text) != "" {
				key = strings.TrimSpace(text)
			}
			read = time.Now()
		}
		return key
	}
}
