package demo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/server"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestTheDemoShowsMissesHitsAndRefusals(t *testing.T) {
	var out strings.Builder
	embedder := &server.Embedder{Embedder: new(servertest.Embedder), Models: []string{"bag-of-words"}}
	require.NoError(t, Run(t.Context(), &out, "", embedder))
	require.Regexp(t, `^== .*\nHow do I reset my password\?\n  miss .*\nHow do I reset my password\?\n  hit `, out.String())
	require.Regexp(t, `pengiriman ya\?\n  hit `, out.String())
	require.Regexp(t, `Where is order 4127\?\n  (refused|miss) `, out.String())
	require.Regexp(t, `the package is late\n  refused `, out.String())
	require.Regexp(t, `Hi, how much .*\n.*vouchers.*\n.*£9.99.*\n  hit `, out.String())
	require.Regexp(t, `£12.99.*\n  refused .*passage`, out.String())
	require.Regexp(t, `return an item\?\n  approved .*within 30 days`, out.String())
	require.Regexp(t, `[1-9]\d* tokens saved`, out.String())
}
