package mask

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAndCardsAreMasked(t *testing.T) {
	filler := strings.Repeat("aB3", 8)
	for _, c := range [][2]string{
		{"card 4111111111111111.", "card [card]."},
		{"4111-1111-1111-1111 12 27, or 3782 822463 10005", "[card] 12 27, or [card]"},
		{"7 5555 5555 5555 4444", "7 [card]"},
		{"番号は４１１１　１１１１　１１１１　１１１１です", "番号は[card]です"},
		{"line\nsk-proj-" + filler + "\nnext", "line\n[secret]\nnext"},
		{"ghp_" + filler + " and AKIA" + "ABCDEFGH23456789", "[secret] and [secret]"},
		{"Authorization: Bearer " + filler, "Authorization: Bearer [secret]"},
		{"DB_PASSWORD=hunter2, kata sandi: rahasia", "DB_PASSWORD=[secret], kata sandi: [secret]"},
		{"postgres://ann:hunter2@db/app", "postgres://ann:[secret]@db/app"},
		{"-----BEGIN EC PRIVATE" + " KEY-----\nabc, cut short", "[secret]"},
		{`{"id":4111111111111111,"password":"x","n":2}`, `{"id":"[card]","password":"[secret]","n":2}`},
		{` [{"password":12345}]`, ` [{"password":"[secret]"}]`},
		{"eyJ" + filler + "." + filler + "." + filler, "[secret]"},
	} {
		assert.Equal(t, user(c[1]), string(maskJSON([]byte(user(c[0])), envelope)))
	}
}

func TestMaskingLeavesTheRestAlone(t *testing.T) {
	for _, raw := range []string{
		user("order 4111111111111112 at 1700000000000, call +62 812-3456-7890 about task-list-for-the-whole-week"),
		user("I forgot my password. How do I reset it?"),
		`{ "tool_call_id" : "4111111111111111", "score": 0.4111111111111111, "content": "caf\u00e9" }`,
		`{"url":"data:image/png;base64,x/4111111111111111+y"}`,
		`{"type":"image_url","image_url":{"url":"https://img.example/4111111111111111.png?access_token=abcd"}}`,
		`{"function":{"name":"sk_look_up_the_customer"}}`,
	} {
		assert.Equal(t, raw, string(maskJSON([]byte(raw), envelope)))
	}
}

func TestArgumentsWrittenAsAnObjectHaveNoOpaqueMembers(t *testing.T) {
	const call = `{"type":"tool_use","input":{"id":"%s","url":"db://ann:%s@h"},"id":"4111111111111111"}`
	assert.Equal(t, fmt.Sprintf(call, "[card]", "[secret]"), string(maskJSON(fmt.Appendf(nil, call, "4111111111111111", "hunter2"), envelope)))
}

func TestJSONEmbeddedTooDeeplyToDecodeIsMaskedAsText(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\u005c`, `"`, `\u0022`).Replace
	embed := func(text string) string {
		for range 16 {
			text = `["` + escape(text) + `"]`
		}
		return text
	}
	data := []byte(embed(" 4111111111111111 "))
	masked := maskJSON(data, envelope)
	assert.Contains(t, string(masked), " [card] ")
	assert.Less(t, len(masked), 4*len(data), "each level that is written again doubles the escapes within it")
}

func FuzzMaskingKeepsJSONValid(f *testing.F) {
	f.Add([]byte(`{"a":[-4111111111111111,"sk-aaaaaaaaaaaaaaaaaaaa\n"],"password":{"secret":"\ud800"}}`))
	f.Add([]byte(user(`{"card":4111111111111111}`)))
	f.Add([]byte(`[tru}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if masked := maskJSON(data, envelope); jsontext.Value(data).IsValid(lenient) {
			assert.True(t, jsontext.Value(masked).IsValid(lenient), "%s", masked)
		}
	})
}

func user(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return `{"role":"user","content":` + string(quoted) + "}"
}
