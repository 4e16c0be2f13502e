package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

const shortSystem = "You are the support assistant of an online shop. Answer briefly and politely, " +
	"and say so when you do not know."

type prompt struct{ name, system, user string }

var (
	smallPrompt = &prompt{"200B", shortSystem, slot}
	largeSystem = &prompt{"100KB-system", shortSystem + "\n\n" + prose(1, 100_000), slot}
	largeUser   = &prompt{"100KB-user", shortSystem, prose(2, 100_000) + slot}

	smallChat = shape{fake.Chat, smallPrompt, false}
)

// shape is one row of a table.
type shape struct {
	api    string
	prompt *prompt
	stream bool
}

func shapes() (all []shape) {
	for _, p := range []*prompt{smallPrompt, largeSystem, largeUser} {
		for _, stream := range []bool{false, true} {
			for _, api := range []string{fake.Chat, fake.Anthropic, fake.Responses} {
				all = append(all, shape{api, p, stream})
			}
		}
	}
	return all
}

func (s shape) String() string {
	if s.stream {
		return s.api + ":" + s.prompt.name + ":stream"
	}
	return s.api + ":" + s.prompt.name
}

// template returns the shape's request with more members, each with its comma.
func (s shape) template(members string, headers ...string) template {
	body := fake.Body(s.api, rig.Model, s.stream, s.prompt.system, s.prompt.user)
	return newTemplate(s.api, append([]byte("{"+members), body[1:]...), headers...)
}

func firstOf(count int, question func(n int) string) (list []string) {
	for n := range count {
		list = append(list, question(n))
	}
	return list
}

// unseenQuestion is new in its words, not merely in a number, so that only a
// forward pass can tell whether something stored answers it. Its words name
// the digits of n, which gives each n below 10⁶ a question of its own.
func unseenQuestion(n int) string {
	var words []any
	for _, choices := range [][10]string{
		{"clean", "repair", "paint", "store", "assemble", "measure", "recycle", "polish", "wrap", "inspect"},
		{"small", "heavy", "narrow", "tall", "round", "antique", "modern", "folding", "dusty", "cheap"},
		{"wooden", "steel", "glass", "leather", "plastic", "marble", "copper", "bamboo", "ceramic", "wicker"},
		{"table", "lamp", "chair", "shelf", "mirror", "bench", "cabinet", "basket", "ladder", "clock"},
		{"damp", "cold", "bright", "crowded", "quiet", "rented", "shared", "sunny", "dark", "tidy"},
		{"kitchen", "garage", "cellar", "office", "hallway", "garden", "attic", "bedroom", "workshop", "studio"},
	} {
		words, n = append(words, choices[n%10]), n/10
	}
	return fmt.Sprintf("How do I %s my %s %s %s in the %s %s?", words...)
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
