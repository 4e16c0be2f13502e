package responses

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
)

const stored = `{"id":"resp_first","status":"completed","metadata":{"k":"first"},"user":"first","safety_identifier":"first",
	"prompt_cache_key":"first","previous_response_id":"resp_first0","store":true,"service_tier":"flex","output":[
	{"id":"rs_first","type":"reasoning","summary":[]},{"id":"rs_first2","type":"reasoning","encrypted_content":"e"},
	{"id":"msg_first","type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi"}]}]}`

func parse(t *testing.T, body string) *llm.Request {
	req, err := Format{}.Parse([]byte(body))
	require.NoError(t, err)
	return req
}

func renew(t *testing.T, request string) *llm.Answer {
	body, err := Format{}.Renew([]byte(stored), parse(t, request), time.Now())
	require.NoError(t, err)
	answer, err := Format{}.ParseAnswer(body)
	require.NoError(t, err)
	return answer
}

func input(t *testing.T, req *llm.Request) string {
	body, err := Format{}.Encode(req)
	require.NoError(t, err)
	return gjson.GetBytes(body, "input").Raw
}

func TestAReplayEchoesItsOwnRequestOnly(t *testing.T) {
	answer := renew(t, ` {"input":"Hi","user":"second","store":false,"previous_response_id":"resp_reprise2"} `)
	assert.True(t, IsOwnID(answer.ID))
	assert.False(t, IsOwnID("resp_first"))
	assert.NotContains(t, string(answer.Body), "first")
	assert.Equal(t, `["second",false,"resp_reprise2",{},"default"]`, gjson.GetBytes(answer.Body, "[user,store,previous_response_id,metadata,service_tier]").Raw)
}

func TestInventedItemIDsNeverReachTheProvider(t *testing.T) {
	const foreign = `{"id":"msg_1","role":"assistant","content":"x"}`
	items := []string{foreign}
	for _, item := range renew(t, `{"input":"Hi"}`).Messages {
		items = append(items, string(item.Raw))
	}
	req := parse(t, `{"input":[`+strings.Join(items, ",")+`]}`).Clone()
	assert.True(t, DropOwnItemIDs(req))
	assert.JSONEq(t, `[`+foreign+`,{"type":"reasoning","encrypted_content":"e"},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi"}]}]`, input(t, req))
	assert.False(t, DropOwnItemIDs(req))
}

func TestAReferenceToAnInventedItemIsExpanded(t *testing.T) {
	answer := renew(t, `{"input":"Hi"}`)
	const foreign = `{"type":"item_reference","id":"msg_1"}`
	req := parse(t, `{"input":[`+foreign+`,{"type":"item_reference","id":`+gjson.GetBytes(answer.Body, "output.2.id").Raw+`}]}`).Clone()
	changed, err := ExpandOwnReferences(req, func(id string) ([]llm.Message, error) {
		assert.Equal(t, answer.ID, id)
		return answer.Messages, nil
	})
	require.NoError(t, err)
	assert.True(t, changed)
	assert.Equal(t, `[`+foreign+`,`+string(answer.Messages[2].Raw)+`]`, input(t, req))
}

func TestAnAnswerThatFillsItsLimitIsCutOffWhateverItsStatus(t *testing.T) {
	answer, err := Format{}.ParseAnswer(Format{}.TextAnswer("m", "Hello! How can I", llm.Usage{Output: 5}))
	require.NoError(t, err)
	assert.True(t, CutOff(parse(t, `{"input":"Hi","max_output_tokens":5}`), answer))
	assert.False(t, CutOff(parse(t, `{"input":"Hi","max_output_tokens":6}`), answer))
	assert.False(t, CutOff(parse(t, `{"input":"Hi"}`), answer))
}

func TestWhatIsStoredEchoesNoRequestAndIsReplayedAlike(t *testing.T) {
	answer, err := Format{}.ParseAnswer([]byte(`{"instructions":"a long prompt","input":[],` + stored[1:]))
	require.NoError(t, err)
	assert.Equal(t, `[null,[],{},null,null]`, gjson.GetBytes(answer.Impersonal, "[instructions,input,metadata,user,prompt_cache_key]").Raw)
	for _, request := range []string{`{"input":"Hi"}`, `{"input":"Hi","instructions":"other","store":false,"metadata":{"k":"second"}}`} {
		id, now := NewID(time.Now()), time.Now()
		fromWhole, err := RenewAs(answer.Body, parse(t, request), id, now)
		require.NoError(t, err)
		fromStored, err := RenewAs(answer.Impersonal, parse(t, request), id, now)
		require.NoError(t, err)
		assert.Equal(t, string(fromWhole), string(fromStored))
	}
}
