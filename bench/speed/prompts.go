package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/internal/fake"
)

const shortSystem = "You are the support assistant of an online shop. Answer briefly and politely, " +
	"and say so when you do not know."

// format is a wire format, with members to add to its requests.
type format struct{ name, api, members string }

// formats starts with the one that the others are compared with. A Responses
// hit is kept for follow-ups unless the request says otherwise.
var formats = []format{
	{"chat", fake.Chat, ""},
	{"responses", fake.Responses, ""},
	{"responses, store:false", fake.Responses, `"store":false,`},
	{"messages", fake.Anthropic, ""},
}

type prompt struct {
	name, system, user string
	large              bool
}

var prompts = []prompt{
	{"200 B", shortSystem, slot, false},
	{"100 KB system", shortSystem + "\n\n" + prose(1, 100_000), slot, true},
	{"100 KB user", shortSystem, prose(2, 100_000) + slot, true},
}

// shape is one row of a table.
type shape struct {
	format
	prompt prompt
	stream bool
}

func (b *bench) shapes() []shape {
	var all []shape
	for _, p := range prompts {
		for _, stream := range []bool{false, true} {
			for _, f := range formats {
				all = append(all, shape{f, p, stream})
			}
		}
	}
	return slices.DeleteFunc(all, func(s shape) bool { return !strings.Contains(s.String(), b.rows) })
}

var smallChat = shape{formats[0], prompts[0], false}

func (s shape) String() string {
	if s.stream {
		return s.prompt.name + ", streamed, " + s.name
	}
	return s.prompt.name + ", " + s.name
}

// echoesPrompt reports whether the reply repeats a large system prompt, as the
// Responses API has it do: once, or three times in a stream.
func (s shape) echoesPrompt() bool { return s.api == fake.Responses && s.prompt.system != shortSystem }

// template returns the shape's request with more members, each with its comma.
func (s shape) template(members string, headers ...string) template {
	body := fake.Body(s.api, "gpt-4o-mini", s.stream, s.prompt.system, s.prompt.user)
	return newTemplate(s.api, append([]byte("{"+s.members+members), body[1:]...), headers...)
}

// orderQuestion differs from every other in its number, so none can serve another.
func orderQuestion(n int) string {
	return fmt.Sprintf("My order %d has not arrived and the tracking page shows nothing new. What should I do now?", 10_000+n)
}

// prose returns about so many bytes of a made-up handbook, with the headings,
// quotes, numbers and accents that real text has.
func prose(seed uint64, size int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices string) string {
		list := strings.Split(choices, "|")
		return list[random.IntN(len(list))]
	}
	var text strings.Builder
	for paragraph := 0; text.Len() < size; paragraph++ {
		if paragraph%6 == 0 {
			fmt.Fprintf(&text, "## %d. %s\n\n", paragraph/6+1, pick("Returns|Deliveries|Payments|Warranty|Accounts|Complaints"))
		}
		for range 3 + random.IntN(4) {
			fmt.Fprintf(&text, "%s, %s %s %s %s. ",
				pick("In most cases|Unless the buyer objects|During the busy season|As a rule|Where local law allows|After a second reminder"),
				pick("the warehouse team|a duty manager|our café partner|the customer’s bank|the courier|whoever took the call"),
				pick("must confirm|may decline|should record|will review|has to explain|can reopen"),
				pick(`the original invoice|any parcel marked "fragile"|a partial refund|the delivery window|each missing item|the signed form`),
				pick(fmt.Sprintf("within %d working days|before the account is closed|at no extra charge|"+
					"for orders above €%d|and keep a copy on file|without asking for a reason", 2+random.IntN(28), 10+random.IntN(490))))
		}
		text.WriteString("\n\n")
	}
	return text.String()
}
