package e2e

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/fake/rag"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestARAGPipelineHitsWithOtherPassagesUntilItsSourceChanges(t *testing.T) {
	const answer = "Premium costs £9.99 a month, and includes travel insurance."
	premium := rag.Passage{Title: "premium", Text: "The Premium plan costs £9.99 a month and includes travel insurance.\n\nIt is billed on the first working day, to the card that opened it."}
	dearer := rag.Passage{Title: "premium", Text: strings.Replace(premium.Text, "9.99", "12.99", 1)}
	delivery := rag.Passage{Title: "delivery", Text: "Parcels leave our warehouse within two days, and a courier texts a tracking link."}
	savings := rag.Passage{Title: "savings", Text: "Savings pots earn interest daily, and money can be withdrawn without notice."}

	pipelines := python(t, "rag.py")
	for pipeline, apis := range map[string][]string{
		"llamaindex-query": {fake.Chat}, "llamaindex-citation": {fake.Chat}, "llamaindex-context": {fake.Chat}, "llamaindex-condense": {fake.Chat},
		"langchain-system": chatAPIs, "langchain-user": chatAPIs,
	} {
		for _, api := range apis {
			t.Run(pipeline+"/"+api, func(t *testing.T) {
				s := servertest.Start(t)
				s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: answer} })
				hits := func(question string, passages ...rag.Passage) bool {
					params, err := json.Marshal(struct {
						Pipeline string        `json:"pipeline"`
						Question string        `json:"question"`
						Passages []rag.Passage `json:"passages"`
					}{pipeline, question, passages})
					require.NoError(t, err)
					before := s.Provider.Calls()
					require.Equal(t, answer, pipelines.call(t, job{URL: s.URL, API: api, Params: params}).get("@this").Str)
					return s.Provider.Calls() == before
				}
				require.False(t, hits("Who founded your company?", savings, delivery))
				require.False(t, hits("What does Premium cost?", premium, delivery))
				require.True(t, hits("what does Premium cost", delivery, premium, savings), "%s", s.Provider.Last().Body)
				require.False(t, hits("what does Premium cost", dearer, delivery))
				require.False(t, hits("what does Premium cost", savings, delivery))
			})
		}
	}
}
