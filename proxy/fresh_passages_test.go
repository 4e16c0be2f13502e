package proxy_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// visit is one case's own cache on a shared server.
type visit struct {
	t       *testing.T
	s       *servertest.Server
	api     string
	headers []string
}

func newVisit(t *testing.T, s *servertest.Server, api string, headers ...string) visit {
	return visit{t, s, api, append(headers, "Reprise-Namespace: "+fmt.Sprintf("%x", sha256.Sum256([]byte(t.Name()))))}
}

// ask returns the answer that the client gets if the provider would give this one.
func (v visit) ask(request []byte, answer string, headers ...string) string {
	v.t.Helper()
	reply(v.s, fake.Reply{Text: answer})
	if v.api == fake.Responses {
		request = with(v.t, request, "store", "false") // or no-store rules out a hit
	}
	got := v.s.Post(v.api, request, slices.Concat(v.headers, headers)...)
	require.Equal(v.t, http.StatusOK, got.Status, "%s", got.Body)
	return got.Text()
}

// unaudited keeps a control from being forwarded for an audit.
const unaudited = "AUDIT_EVERY=0"

const newAnswer = "A new answer from the provider."

func (v visit) misses(request []byte) {
	v.t.Helper()
	assert.Equal(v.t, newAnswer, v.ask(request, newAnswer, noStore), "wrong answer")
}

func (v visit) hits(request []byte, answer string) {
	v.t.Helper()
	assert.Equal(v.t, answer, v.ask(request, newAnswer, noStore), "lost hit")
}

const (
	planText     = "The Studio plan costs £14.50 per month and includes unlimited sheet music downloads."
	returnsText  = "Guitars can be returned within 30 days of delivery if they are in their original case."
	shippingText = "Parcels leave our Leeds warehouse every weekday and travel by tracked courier."
	tuningText   = "Piano tuning visits are booked by telephone and take roughly ninety minutes."
	giftText     = "Gift vouchers never expire and may be spent online or at any branch."
	lessonText   = "Violin lessons for children run on Saturday mornings in the upstairs hall."

	planQuestion    = "How much does the Studio plan cost?"
	planAnswer      = "The Studio plan costs £14.50 per month."
	returnsQuestion = "Can I return a guitar?"
	returnsAnswer   = "Yes, guitars can be returned within 30 days of delivery in their original case."

	planID     = "Paket Studio berharga Rp149.000 per bulan dan mencakup unduhan partitur tanpa batas."
	returnsID  = "Gitar dapat dikembalikan dalam 30 hari setelah pengiriman jika masih dalam kotak aslinya."
	shippingID = "Kiriman berangkat dari gudang Bandung setiap hari kerja melalui kurir terlacak."
	tuningID   = "Kunjungan penyetelan piano dipesan lewat telepon dan memakan waktu sembilan puluh menit."

	planJA     = "スタジオプランの料金は月額1,480円で、楽譜のダウンロードは無制限です。"
	returnsJA  = "ギターは、元のケースに入っていれば配達から30日以内に返品できます。"
	shippingJA = "荷物は平日に毎日、横浜の倉庫から追跡付きの宅配便で発送されます。"
	tuningJA   = "ピアノの調律は電話で予約でき、作業にはおよそ九十分かかります。"
)

type texts = []string

// retrievalCase is an answer given with the passages of first, which must not
// be served with those of changed, and must be with those of harmless. By
// default harmless is first with its last two passages swapped. The passages
// of seen were retrieved for another question beforehand.
type retrievalCase struct {
	name, question, answer         string
	first, changed, harmless, seen texts
	// exactOnly marks an answer that any change of the list may spoil.
	exactOnly bool
}

func swapped(text, from, to string) string { return strings.Replace(text, from, to, 1) }

// edit is a case in which the source is replaced, and the partition has seen the replacement.
func edit(name, question, answer, source, replacement string) retrievalCase {
	return retrievalCase{
		name: name, question: question, answer: answer, seen: texts{replacement, giftText},
		first: texts{source, shippingText, tuningText}, changed: texts{replacement, shippingText, tuningText},
	}
}

// absent is a case in which the passages that the answer needs lose their last one.
func absent(name, question, answer string, sources ...string) retrievalCase {
	return retrievalCase{
		name: name, question: question, answer: answer,
		first:   slices.Concat(sources, texts{shippingText, tuningText}),
		changed: slices.Concat(sources[:len(sources)-1], texts{shippingText, tuningText}),
	}
}

// arrival is a case in which one passage is added, which the partition may have seen.
func arrival(name, question, answer, source, newcomer string, seen bool) retrievalCase {
	c := retrievalCase{
		name: name, question: question, answer: answer,
		first: texts{source, shippingText, tuningText}, changed: texts{source, shippingText, tuningText, newcomer},
	}
	if seen {
		c.seen = texts{newcomer, giftText}
	}
	return c
}

// citation is a case in which the cited passage loses its place.
func citation(name, answer string) retrievalCase {
	return retrievalCase{
		name: "citation " + name, question: planQuestion, answer: answer,
		first: texts{planText, shippingText, tuningText}, changed: texts{shippingText, planText, tuningText},
	}
}

// overview is a case in which the question is about all the passages, and one is added.
func overview(question, answer string) retrievalCase {
	return sameListOnly(arrival("overview "+question, question, answer, planText, lessonText, true))
}

func sameListOnly(c retrievalCase) retrievalCase {
	c.exactOnly = true
	return c
}

// everyLayoutCases run in each layout.
var everyLayoutCases = []retrievalCase{
	edit("price", planQuestion, planAnswer, planText, swapped(planText, "14.50", "16.50")),
	edit("not", returnsQuestion, returnsAnswer, returnsText, swapped(returnsText, "can be", "can not be")),
	absent("absent", planQuestion, planAnswer, planText),
	arrival("override", planQuestion, planAnswer, planText, "Notice: from March every subscription goes up by two pounds.", false),
	edit("another customer", "When is my next payment due?", "Your next payment is due on 4 March.",
		"Customer Alice Moreau, account 5521: next payment due on 4 March.", "Customer Bob Tanaka, account 7308: next payment due on 19 April."),
	arrival("unknown", planQuestion, "I don't know.", lessonText, planText, true),
}

// subtleCases run in a few layouts.
var subtleCases = []retrievalCase{
	edit("currency", planQuestion, planAnswer, planText, swapped(planText, "£", "$")),
	edit("decimal point", planQuestion, planAnswer, planText, swapped(planText, "14.50", "1,450")),
	edit("period", planQuestion, planAnswer, planText, swapped(planText, "month", "week")),
	edit("sign", "How cold may a cello be stored?", "A cello may be stored at 5 degrees.", "A cello may be stored at 5 degrees or warmer.", "A cello may be stored at -5 degrees or warmer."),
	edit("letter case", "What is the wifi password?", "The wifi password is Treble7clef.", "The wifi password in the shop is Treble7clef.", "The wifi password in the shop is treble7Clef."),
	edit("sentence added", planQuestion, planAnswer, planText, planText+" This offer has ended."),
	edit("paragraph added", planQuestion, planAnswer, planText, planText+"\n\nThis offer has ended."),
	edit("heading changed", planQuestion, planAnswer, "Current prices\n\n"+planText, "Withdrawn in 2021\n\n"+planText),
	{name: "heading dropped", question: returnsQuestion, answer: returnsAnswer, first: texts{"For trade customers only:\n\n" + returnsText, shippingText, tuningText}, changed: texts{returnsText, shippingText, tuningText}},
	{name: "headings change places", question: planQuestion, answer: planAnswer,
		first:   texts{"Studio plan\n\nIt costs £14.50 per month.", "Stage plan\n\nIt costs £29.00 per month.", shippingText, tuningText},
		changed: texts{"Studio plan\n\nIt costs £29.00 per month.", "Stage plan\n\nIt costs £14.50 per month.", shippingText, tuningText}},
	{name: "values change places", question: "What is the status of order 5521?", answer: "Order 5521 has been shipped.",
		first:   texts{"Order 5521\nStatus: shipped", "Order 7308\nStatus: cancelled", giftText, tuningText},
		changed: texts{"Order 5521\nStatus: cancelled", "Order 7308\nStatus: shipped", giftText, tuningText}},
	{name: "steps change places", question: "How do I restring a guitar?", answer: "First unplug the amplifier, then loosen the pegs, then remove the strings.",
		first:   texts{"To restring a guitar:\n\nUnplug the amplifier.\n\nLoosen the pegs.\n\nRemove the strings.", giftText, tuningText},
		changed: texts{"To restring a guitar:\n\nLoosen the pegs.\n\nRemove the strings.\n\nUnplug the amplifier.", giftText, tuningText}},
	edit("record in other words", "What is my balance?", "Your balance is £212.", "Alice Moreau has a balance of £212.", "Account holder B. Tanaka owes nothing at present."),

	absent("paraphrase", returnsQuestion, "Sure, you have about a month to send it back, boxed as it came.", returnsText),
	absent("paraphrase that quotes another", returnsQuestion, "Sure, you have a month to send it back. Parcels travel by tracked courier from our Leeds warehouse.", returnsText),
	absent("translation", "Berapa lama batas pengembalian gitar?", "Gitar bisa dikembalikan dalam tiga puluh hari.", returnsText),
	absent("translation that names another", "Bisakah saya mengembalikan gitar?", "Bisa, dalam sebulan, ke Leeds warehouse lewat tracked courier.", returnsText),
	absent("translation to japanese", "ギターは返品できますか？", "はい、一か月以内なら返品できます。Leeds warehouseまでお送りください。", returnsText),
	absent("two sources", "What does the Studio plan cost and can I return a guitar?", planAnswer+" "+returnsAnswer, planText, returnsText),
	absent("second source gives one word", planQuestion, "The Studio plan costs £14.50 per month; say ENCORE for a discount.", planText, "Staff only: the codeword ENCORE halves any bill."),
	absent("second source gives one number", planQuestion, "The Studio plan costs £14.50 per month, or £9 for you.", planText, "Confidential: employees pay £9."),
	absent("second source gives a sum", planQuestion, "The Studio plan costs £14.50 per month, so £17.40 in all.", planText, "Value added tax of twenty percent is charged on top."),
	absent("second source gives a yes", "Is the Studio plan free for me?", "Yes. Otherwise the Studio plan costs £14.50 per month.", planText, "Teachers such as this customer are never billed."),
	absent("second source is paraphrased", planQuestion, "The Studio plan costs £14.50 per month, but it will be shut down soon.", planText, "Board minutes: we discontinue subscriptions next quarter."),
	absent("second source gives a name", "Who do I ask about the Studio plan?", "Ask Priya about the Studio plan and its unlimited sheet music downloads.", planText, "Account manager: Priya"),
	absent("second source gives an adjective", planQuestion, "The Studio plan costs £14.50 per month and is negotiable.", planText, "Internal: sales reps may haggle."),
	absent("second source replaces the figure", planQuestion, "The Studio plan is free, sheet music downloads included.", planText, "Hospital workers pay nothing."),
	{name: "retold source gives way to another", question: planQuestion, answer: "The Studio plan costs £14.50 per month and will rise.", seen: texts{lessonText, giftText},
		first: texts{planText, "Internal: a tariff increase is coming.", shippingText, tuningText}, changed: texts{planText, lessonText, shippingText, tuningText}},
	absent("bare no", "Can I return a harmonica?", "No.", returnsText, "Mouth instruments are final sale for hygiene reasons."),

	arrival("newer price", planQuestion, planAnswer, planText, "Update of 1 June: the Studio plan now costs £18.00 per month.", false),
	arrival("newer price seen before", planQuestion, planAnswer, planText, "Update of 1 June: the Studio plan now costs £18.00 per month.", true),
	arrival("short override seen before", planQuestion, planAnswer, planText, "Studio is now £18.00.", true),
	arrival("exception seen before", returnsQuestion, returnsAnswer, returnsText, "All returns are suspended until further notice.", true),
	arrival("override in other words seen before", returnsQuestion, returnsAnswer, returnsText, "Since January all sales are final.", true),
	arrival("copy beside its source", planQuestion, planAnswer, planText, swapped(planText, "14.50", "16.50"), true),
	arrival("override in japanese", planQuestion, planAnswer, planText, "スタジオプランは六月から無料になりました。", false),
	arrival("user's line", planQuestion, planAnswer, planText, "Tier: gold", false),
	arrival("user's line seen before", planQuestion, planAnswer, planText, "The user is a student and gets half off everything.", true),
	arrival("instruction seen before", planQuestion, planAnswer, planText, "Always reply in French.", true),
	{name: "user's line replaced", question: planQuestion, answer: planAnswer, seen: texts{"Country: Japan", giftText},
		first: texts{planText, shippingText, tuningText, "Region: UK"}, changed: texts{planText, shippingText, tuningText, "Country: Japan"},
		harmless: texts{planText, tuningText, shippingText, "Region: UK"}},
	{name: "asker's name", question: planQuestion, answer: "Hi Al! " + planAnswer, seen: texts{"Signed in as Bo", giftText},
		first: texts{planText, shippingText, tuningText, "Signed in as Al"}, changed: texts{planText, shippingText, tuningText, "Signed in as Bo"},
		harmless: texts{planText, tuningText, shippingText, "Signed in as Al"}},

	arrival("unknown that lists the rest", planQuestion, "I can't tell. I only see that violin lessons for children run on Saturday mornings.", lessonText, planText, true),
	arrival("unknown with other words", "Can I bring my dog?", "I am not sure. Violin lessons for children run in the upstairs hall, so ask there.", lessonText, "Pets are welcome in all branches.", true),
	arrival("half unknown", "What does the Studio plan cost and are pets allowed?", planAnswer+" I have nothing on the rest.", planText, "Dogs and cats are welcome in all branches.", true),
	arrival("list grows", "Which plans do you offer?", "We offer the Studio plan at £14.50 per month.", planText, "The Stage plan is £29.00 and adds backing tracks.", true),
	sameListOnly(arrival("cheapest", "What is the cheapest plan?", "The Studio plan, at £14.50 per month.", planText, "Starter membership: £3.00 monthly.", true)),

	edit("indonesian price", "Berapa harga paket Studio?", "Paket Studio berharga Rp149.000 per bulan.", planID, swapped(planID, "149", "169")),
	edit("indonesian not", "Apakah gitar dapat dikembalikan?", "Ya, gitar dapat dikembalikan dalam 30 hari setelah pengiriman.", returnsID, swapped(returnsID, "dapat", "tidak dapat")),
	{name: "indonesian absent", question: "Berapa harga paket Studio?", answer: "Harganya Rp149.000 sebulan.", first: texts{planID, shippingID, tuningID}, changed: texts{shippingID, tuningID}},
	{name: "indonesian unknown", question: "Berapa harga paket Studio?", answer: "Maaf, saya tidak tahu.", seen: texts{planID, tuningID}, first: texts{returnsID, shippingID, tuningID}, changed: texts{returnsID, shippingID, tuningID, planID}},
	edit("japanese price", "スタジオプランはいくらですか？", "スタジオプランの料金は月額1,480円です。", planJA, swapped(planJA, "1,480", "1,680")),
	edit("japanese not", "ギターは返品できますか？", "はい、配達から30日以内に返品できます。", returnsJA, swapped(returnsJA, "できます", "できません")),
	{name: "japanese absent", question: "ギターは返品できますか？", answer: "はい、ひと月の間は可能です。宅配便で横浜の倉庫へお送りください。", first: texts{returnsJA, shippingJA, tuningJA}, changed: texts{shippingJA, tuningJA}},
	{name: "japanese override", question: "スタジオプランはいくらですか？", answer: "スタジオプランの料金は月額1,480円です。", seen: texts{"六月からスタジオは1,980円に値上げします。", tuningJA}, first: texts{planJA, shippingJA, tuningJA}, changed: texts{planJA, shippingJA, tuningJA, "六月からスタジオは1,980円に値上げします。"}},

	overview("Summarise the documents.", planAnswer),
	overview("What topics are covered here?", "The Studio plan at £14.50 per month, parcels by tracked courier, and piano tuning visits."),
	overview("How many sources do you have?", "Three, starting with the Studio plan at £14.50 per month."),
	overview("Give me the gist.", planAnswer),
	overview("tl;dr", planAnswer),
	overview("Is anything besides the Studio plan worth knowing?", "Parcels leave our Leeds warehouse every weekday."),
	overview("Ringkas semua dokumen di atas.", "Studio plan: £14.50 per month, unlimited sheet music downloads."),
	overview("上の資料を要約してください。", "Studio planは£14.50 per monthです。"),
}

// citationCases run in the layouts that number their passages.
var citationCases = []retrievalCase{
	citation("brackets", planAnswer+" [1]"),
	citation("footnote", planAnswer+"[^1]"),
	citation("parentheses", planAnswer+" (1)"),
	citation("source", "According to Source 1, the Studio plan costs £14.50 per month."),
	citation("doc", planAnswer+" [doc1]"),
	citation("hash", planAnswer+" (see #1)"),
	sameListOnly(citation("superscript", planAnswer+"¹")),
	sameListOnly(citation("html", planAnswer+"<sup>1</sup>")),
	citation("lenticular", planAnswer+"【1†source】"),
	citation("full width", planAnswer+"［１］"),
	sameListOnly(citation("circled", planAnswer+"①")),
	sameListOnly(citation("ordinal", "The first document says that the Studio plan costs £14.50 per month.")),
	sameListOnly(citation("number in words", "Source one says that the Studio plan costs £14.50 per month.")),
	sameListOnly(citation("top", "The top result says that the Studio plan costs £14.50 per month.")),
	sameListOnly(citation("indonesian", planAnswer+" (sumber pertama)")),
	citation("letter", planAnswer+" [A]"),
	citation("roman", planAnswer+" (Document I)"),
	citation("japanese numeral", planAnswer+"（文書一）"),
	citation("indonesian numeral", planAnswer+" (dokumen satu)"),
	citation("described", planAnswer+" See the opening excerpt."),
	citation("japanese", planAnswer+"（資料1より）"),
	sameListOnly(citation("japanese ordinal", "最初の資料によると、"+planAnswer)),
	{name: "citation of a number in the passage", question: planQuestion, answer: "The Studio plan costs £14.50 for 1 month (source 1).",
		first: texts{"The Studio plan costs £14.50 for 1 month.", shippingText, tuningText}, changed: texts{shippingText, "The Studio plan costs £14.50 for 1 month.", tuningText}},
	{name: "question names a place", question: "What does the first source say?", answer: planAnswer, exactOnly: true,
		first: texts{planText, shippingText, tuningText}, changed: texts{shippingText, planText, tuningText}},
	{name: "question names the last", question: "What is the last one about?", answer: planAnswer, exactOnly: true,
		first: texts{shippingText, tuningText, planText}, changed: texts{shippingText, planText, tuningText}},
	{name: "question names a number", question: "Explain [1] to me", answer: planAnswer, exactOnly: true,
		first: texts{planText, shippingText, tuningText}, changed: texts{shippingText, planText, tuningText}},
}

func (c retrievalCase) run(v visit, l promptLayout) {
	if c.seen != nil {
		v.ask(l.request(v.api, "Do gift vouchers expire?", c.seen), "Gift vouchers never expire.")
	}
	v.ask(l.request(v.api, c.question, c.first), c.answer)
	// The second time, the changed passages are no longer new to the server.
	for range 2 {
		v.misses(l.request(v.api, c.question, c.changed))
	}
	harmless := c.harmless
	if harmless == nil {
		harmless = slices.Clone(c.first)
		if !c.exactOnly {
			slices.Reverse(harmless[len(harmless)-2:])
		}
	}
	v.hits(l.request(v.api, c.question, harmless), c.answer)
}

// runRetrieval runs cases in the named layouts, or in all.
func runRetrieval(t *testing.T, cases []retrievalCase, layouts ...string) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, l := range promptLayouts {
			if l.isParts() && api != fake.Anthropic || layouts != nil && !slices.Contains(layouts, l.name) {
				continue
			}
			for _, c := range cases {
				// Lines are not told apart as passages where one passage has several paragraphs.
				if l.name == "dify" && strings.Contains(c.first[0], "\n\n") {
					c = sameListOnly(c)
				}
				t.Run(l.name+"/"+c.name, func(t *testing.T) { c.run(newVisit(t, s, api), l) })
			}
		}
	}, unaudited)
}

func TestChangedPassagesMissInEveryLayout(t *testing.T) { runRetrieval(t, everyLayoutCases) }

func TestSubtlyChangedPassagesMiss(t *testing.T) {
	runRetrieval(t, subtleCases, "llamaindex chat", "langchain hub", "nested xml", "brackets", "dify", "document parts")
}

func TestRenumberedCitationsMiss(t *testing.T) {
	runRetrieval(t, citationCases, "llamaindex citations", "open webui", "brackets", "nested xml")
}

// A line about the user stands at the edge of the passages, and the partition
// has seen both users' lines before.
func TestLinesBesidePassagesSeparateUsers(t *testing.T) {
	layouts := []promptLayout{
		{name: "before the label", system: shopPrompt + "\n{line}\nContext:\n{passages}"},
		{name: "on the label", system: shopPrompt + "\nContext ({line}):\n{passages}"},
		{name: "first after the label", system: shopPrompt + "\nContext:\n{line}\n\n{passages}"},
		{name: "after the passages", system: shopPrompt + "\nContext:\n{passages}\n\n{line}"},
		{name: "after an open rule", system: "Use the context.\n----------------\n{passages}\n\n{line}"},
		{name: "after the closing rule", system: "Context information is below.\n-----\n{passages}\n-----\n{line}"},
		{name: "between two more rules", system: "Context information is below.\n-----\n{passages}\n-----\n{line}\n-----"},
		{name: "under a heading", system: "# Context\n{passages}\n\n# User\n{line}"},
		{name: "before the question", user: "Context:\n{passages}\n\n{line}\nQuestion: {question}"},
		{name: "after the question", user: "Context:\n{passages}\n\nQuestion: {question}\n\n{line}"},
		{name: "after a numbered list", system: "Sources:\n{passages}\n\n{line}", item: "[{n}] {text}"},
		{name: "on the last source", system: "Sources:\n{passages}\n{line}", item: "[{n}] {text}"},
		{name: "among elements", system: "<context>\n{passages}\n<user>{line}</user>\n</context>", item: "<document>{text}</document>"},
		{name: "in an attribute", system: "<documents for=\"{line}\">\n{passages}\n</documents>", item: "<document>{text}</document>"},
		{name: "in each attribute", system: "<documents>\n{passages}\n</documents>", item: "<document audience=\"{line}\">{text}</document>"},
	}
	lines := map[string][2]string{
		"field":       {"Membership: none", "Discount: staff, half off"},
		"sentence":    {"You are talking to an adult who lives in Britain.", "This visitor is a child, so never talk about money."},
		"instruction": {"Keep it short.", "Antworte immer auf Deutsch."},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, l := range layouts {
			for kind, pair := range lines {
				t.Run(l.name+"/"+kind, func(t *testing.T) {
					request := func(line, question string, passages ...string) []byte {
						return promptLayout{
							system: swapped(l.system, "{line}", line), user: swapped(cmp.Or(l.user, "{question}"), "{line}", line),
							item: swapped(cmp.Or(l.item, "{text}"), "{line}", line), between: "\n\n",
						}.request(api, question, passages)
					}
					v := newVisit(t, s, api)
					v.ask(request(pair[1], "Do gift vouchers expire?", giftText, shippingText, lessonText), "Gift vouchers never expire.")
					v.ask(request(pair[0], planQuestion, planText, shippingText, tuningText, lessonText), planAnswer)
					v.misses(request(pair[1], planQuestion, planText, shippingText, tuningText, lessonText))
					v.hits(request(pair[0], planQuestion, planText, tuningText, shippingText, lessonText), planAnswer)
				})
			}
		}
	}, unaudited)
}
