package rig

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/launch"
)

// FAQRow is a question with its approved answer.
type FAQRow struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// LoadFAQ gives the tenant of a key an FAQ, and returns how many lines of
// progress the server sent.
func LoadFAQ(t testing.TB, server *launch.Server, key string, rows []FAQRow) int {
	body, err := json.Marshal(struct {
		Key  string   `json:"api_key"`
		Rows []FAQRow `json:"rows"`
	}{key, rows})
	require.NoError(t, err)
	resp, err := http.Post(server.AdminURL+"/api/v1/faq", "application/json", bytes.NewReader(body))
	require.NoError(t, err)
	defer resp.Body.Close()
	lines, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Contains(t, string(lines), `"result"`)
	return bytes.Count(lines, []byte("\n")) - 1
}
