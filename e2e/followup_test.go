package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

func TestAResponsesFollowUpContinuesFromAHit(t *testing.T) {
	eachSDK(t, func(t *testing.T, sdk driver) {
		provider, url := start(t)
		provider.Respond(func(r *fake.Request) fake.Reply { return fake.Reply{Text: fmt.Sprint("Length ", len(r.Question))} })
		sdk.expect(t, miss, ask(url, fake.Responses, false, "Name a volcano.", ""))
		for _, stream := range []bool{false, true} {
			id := sdk.expect(t, hit, ask(url, fake.Responses, stream, "Name a volcano.", "")).get("id").Raw
			question := fmt.Sprint("How high is it? ", stream)
			next := sdk.call(t, ask(url, fake.Responses, stream, question, `,"previous_response_id":`+id))

			require.Equal(t, fmt.Sprint("Length ", len(question)), next.get("output.0.content.0.text").Str)
			require.Equal(t, question, provider.Last().Question)
			require.Regexp(t, `Name a volcano\..*Length 15.*How high`, string(provider.Last().Body))
		}
	})
}
