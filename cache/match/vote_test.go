package match_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
)

const library = `
	How do I renew a library book? => Sign in to the catalogue, open Loans and press Renew beside the title. That adds 21 days.
	I would like to extend my loan => Open Loans in the catalogue after you sign in, and press Renew next to the title for 21 more days.
	Can I keep my book longer? => Press Renew beside the title under Loans in the catalogue, and you get another 21 days.
	My loan is running out, how do I renew it? => In the catalogue, sign in, go to Loans and press Renew by the title to add 21 days.`

const busyLibrary = library + `
	Steps to extend a library loan => Sign in, open Loans in the catalogue and press Renew beside the title. You gain 21 days.
	I need more time with a book => Under Loans in the catalogue, press Renew beside the title, which adds 21 days.
	Renewing a borrowed book => Open the catalogue, sign in, and press Renew beside the title in Loans for an extra 21 days.`

const rewording = "My library loan ends soon and I want more time with the book"

func TestAgreeingNeighboursServeWhatOneAloneWouldNot(t *testing.T) {
	d := ask(t, rewording, busyLibrary)
	assert.Equal(t, match.Consensus, d.Reason)
	assert.Equal(t, 7, d.Agreeing)
	assert.Greater(t, d.Support, defaults.Cut)
	for line := range strings.Lines(strings.TrimSpace(library)) {
		misses(t, line, rewording)
	}
}

func TestTighterParametersRefuseTheSameConsensus(t *testing.T) {
	q, neighbours := neighboursOf(t, rewording, busyLibrary)
	for _, p := range []match.Params{defaults.AtLeast(0.95), {Cut: 1, Lone: 1}, match.Threshold(0.92), {}} {
		assert.False(t, match.Decide(q, neighbours, p).Serve, p)
	}
}

func TestAToolCallForTheSameQuestionOutvotesAnAnswer(t *testing.T) {
	const asked, answered = "How can I cancel my order?", "What are the steps to cancel my order? => Open Orders and press the button beside it."
	require.True(t, ask(t, asked, answered).Serve)
	q, neighbours := neighboursOf(t, asked, answered+"\nHow do I cancel my order?")
	neighbours[0].VoteOnly = true
	assert.False(t, match.Decide(q, neighbours, defaults).Serve)
}

func TestARivalLowersTheSupport(t *testing.T) {
	const asked, stored = "How can I cancel my order?", "How do I cancel my order? => Open Orders and press the button beside it."
	assert.Less(t, ask(t, asked, stored+"\nHow do I cancel my order today? => Ring the depot before noon.").Support, ask(t, asked, stored).Support)
}

func TestAWordThatOnlyRivalsUseLowersTheSupport(t *testing.T) {
	const rivals = `
		How do I return a library book? => Drop it in the slot beside the main door, at any hour.
		I lost a book that I borrowed => A replacement costs the cover price, payable at the front desk.`
	// Only the rivals' answers change, so the verifier sees the same questions.
	using := strings.NewReplacer("at any hour", "soon, before its time ends", "payable", "soon payable, when the time ends,").Replace(rivals)
	assert.Less(t, ask(t, rewording, busyLibrary+using).Support, ask(t, rewording, busyLibrary+rivals).Support)
}

func TestTheSupportDoesNotDependOnARemoteEmbeddersScale(t *testing.T) {
	q, neighbours := neighboursOf(t, rewording, busyLibrary+`
		How do I return a library book? => Drop it in the slot beside the main door, at any hour.
		I lost a book that I borrowed => A replacement costs the cover price, payable at the front desk.`)
	want := match.Decide(q, neighbours, defaults).Support
	require.Positive(t, want)
	for i := range neighbours {
		neighbours[i].Similarity = 0.75 + neighbours[i].Similarity/4
	}
	assert.Equal(t, want, match.Decide(q, neighbours, defaults).Support)
}

func TestOneQuestionStoredManyTimesCountsOnce(t *testing.T) {
	first := strings.SplitN(library, "\n", 3)[1]
	d := ask(t, "How do I renew a library book for longer?", strings.Repeat(first+"\n", 8))
	require.False(t, d.Serve)
	assert.Equal(t, 1, d.Agreeing)
}

func TestConsensusDoesNotOverruleTheVerifierOnASmallEdit(t *testing.T) {
	misses(t, `
		Can I wear a helmet? => Helmets are welcome on every trail, and the hire shop lends them free with each bike.
		Am I allowed to wear a helmet? => Helmets are welcome on all trails; the hire shop lends one free with a bike.
		Is it ok to wear a helmet? => On every trail helmets are welcome, and you can borrow one free at the hire shop with your bike.`,
		"Must I wear a helmet?")
	misses(t, `
		How do I move from the student plan to the basic plan? => Open Billing, press Change plan, choose the new one and confirm by email.
		Steps to switch from the student plan to the basic plan => In Billing, press Change plan, pick the new one, then confirm by email.
		I want to go from the student plan to the basic plan => Press Change plan under Billing, choose the new one, and confirm the email.`,
		"How do I move from the student plan to the business plan?", "How do I move from the basic plan to the student plan?")
}

func TestConsensusDoesNotCoverATwist(t *testing.T) {
	for _, lines := range []string{library, busyLibrary} {
		misses(t, lines,
			"How do I renew a library book if it is overdue?",
			"How do I renew an interlibrary loan?",
			"How do I renew a library card?",
			"How do I share a library book?",
			"How do I renew a library book for my daughter?",
			"I'm abroad. How do I renew a library book?",
			"I am a student, how do I extend my library book loan?",
			"How do I renew a library book, and when does the library open?",
			"How much is it to renew a library book?",
			"Who can renew a library book?",
			"Why can't I renew a library book?",
			"How do I renew 12 library books?",
			"How do I renew a library book on Sunday?",
			"How do I renew a library book? Answer in French.",
			"How do I renew a library book after someone else has requested it?",
			"Bagaimana cara memperpanjang buku perpustakaan?")
	}
}

func TestABusyTopicDoesNotCoverASpecialCase(t *testing.T) {
	misses(t, busyLibrary,
		"How do I renew a special library book?",
		"I need to extend the loan of an overdue book",
		"I borrowed a library book and want to extend the loan for a neighbour",
		"I am housebound and want to extend the loan",
		"I would not like to extend my loan")
}

func TestHealthQuestionsForgiveNoNewWord(t *testing.T) {
	misses(t, `
		How much paracetamol can I take? => Adults may take 1000 mg every six hours, and at most 4000 mg in a day. Avoid alcohol.
		What is the paracetamol dose? => The usual adult dose is 1000 mg every six hours, at most 4000 mg a day.
		Paracetamol dosage for a headache => For adults: 1000 mg every six hours, up to 4000 mg a day, and not with liver disease.
		How many paracetamol tablets can I have? => Adults can have 1000 mg every six hours, with at most 4000 mg in a day.
		Maximum paracetamol in a day => At most 4000 mg a day for adults, as 1000 mg every six hours.
		I have a headache, how much paracetamol? => Take 1000 mg every six hours; adults should stay under 4000 mg a day.
		Usual amount of paracetamol => Usually 1000 mg every six hours for adults, and 4000 mg a day at most.`,
		"I'm pregnant, how much paracetamol can I take for a headache?",
		"How much paracetamol can I take with liver disease?",
		"How much paracetamol can I take with alcohol?",
		"How much paracetamol can my toddler have?",
		"How much aspirin can I take?",
		"I took too much paracetamol",
		"How much paracetamol can I take before a test?",
		"Paracetamol dosage for a cat")
}

func TestPersonalAnswersAreNotPassedOn(t *testing.T) {
	misses(t, `
		im priya, how do i renew a library book => Hi Priya! Sign in to the catalogue, open Loans and press Renew beside the title.
		omar here, i want to extend my library loan => Hi Omar! Open Loans in the catalogue and press Renew next to the title.
		i broke my leg, how can i renew my library book => Get well soon. Press Renew beside the title under Loans in the catalogue.
		renew library book on card 99812 => For card 99812, sign in to the catalogue, open Loans and press Renew beside the title.`,
		"how can i extend my library book loan", "im dana, how do i renew a library book")
}

func TestANameLateInALongAnswerIsNotPassedOn(t *testing.T) {
	answer := strings.Repeat("Sign in to the catalogue, open Loans and press Renew beside the title. ", 20) + "Enjoy it, Priya!"
	misses(t, `
		priya here, how do i renew a library book => `+answer+`
		im priya and i want to extend my loan => `+answer+`
		its priya, can i keep my library book longer => `+answer+`
		priya again: steps to extend a library loan => `+answer,
		"how can i extend my library book loan")
}

func TestAnswersThatSayNothingDoNotAgree(t *testing.T) {
	for _, answer := range []string{
		"I'm sorry, but I can't help with that. Please contact the front desk during opening hours.",
		"Unfortunately the documents provided do not contain details on this, so please ask the front desk.",
		"Sorry, that topic is something this assistant is unable to discuss. Try the front desk instead.",
		"circulation",
		`{"team": "circulation", "priority": "low", "needs_reply": true, "mood": "calm"}`,
		"Pour prolonger le prêt, je vous invite à ouvrir le catalogue et à cliquer sur le titre.",
		"Here you go:\r```js\rcatalogue.loans.find(title).extend(days)\r```",
	} {
		var lines string
		for line := range strings.Lines(strings.TrimSpace(busyLibrary)) {
			question, _, _ := strings.Cut(line, " => ")
			lines += question + " => " + answer + "\n"
		}
		assert.False(t, ask(t, rewording, lines).Serve, answer)
	}
}

func TestTemplatedAnswersDoNotAgree(t *testing.T) {
	misses(t, `
		is the oak desk in stock at the harbour shop => The oak desk is in stock at the harbour shop and ready for collection.
		does the market shop have the pine desk => The pine desk is in stock at the market shop and ready for collection.
		pine shelf available at the harbour shop? => The pine shelf is in stock at the harbour shop and ready for collection.
		got any oak shelf at the market shop => The oak shelf is in stock at the market shop and ready for collection.`,
		"is the oak desk in stock at the market shop", "market shop, do you have the oak desk")
	misses(t, `
		Can rabbits eat basil? => That is fine in small amounts, washed and offered fresh beside plenty of hay.
		Is parsley ok for a rabbit? => In small amounts that is fine; offer it washed and fresh, beside plenty of hay.
		May I feed my rabbit mint? => Offer it fresh and washed in small amounts, beside plenty of hay.
		Dill as a treat for rabbits => Small amounts are fine when washed and fresh, with plenty of hay beside it.`,
		"Can rabbits eat rhubarb?", "Thinking of giving the rabbit some onion as a treat")
}

func TestAYesAnswersOnlyItsOwnQuestion(t *testing.T) {
	misses(t, `
		Is parking free at the museum? => Yes, visitors park without charge in the courtyard behind the east wing.
		Can I park for free at the museum? => Yes, the courtyard behind the east wing is without charge for visitors.
		Does the museum have free parking? => Yes, visitors may park in the courtyard behind the east wing without charge.
		Museum parking, is it free? => Yes, there is no charge for visitors in the courtyard behind the east wing.`,
		"Is there a charge for parking at the museum?")
}

func TestConsensusKeepsDirection(t *testing.T) {
	misses(t, `
		How do I move money from savings to checking? => Open Transfers, choose the source and the amount, then confirm with a fingerprint.
		I want to shift funds from my savings into checking => In Transfers, choose the source, enter the amount and confirm by fingerprint.
		Steps to send money to checking from savings => Choose the source and amount under Transfers and confirm with a fingerprint.
		Getting funds out of savings and into checking => Go to Transfers, pick the source and amount, and confirm with a fingerprint.`,
		"How can I shift money from my checking to my savings?", "send funds into savings from checking")

	// The last entry names no direction, so no guard rules it out.
	const photos = `
		How do I move photos from my phone to my laptop? => Plug in the cable, unlock the handset, open Gallery Sync and press Import all.
		I want to copy pictures from the phone onto a laptop => Connect the cable, unlock the handset and press Import all in Gallery Sync.
		Steps to send photos to my laptop from my phone => With the cable plugged in and the handset unlocked, press Import all in Gallery Sync.
		Getting my phone's pictures on my laptop => Unlock the handset, plug in the cable, then open Gallery Sync and press Import all.`
	assert.True(t, ask(t, "How can I copy photos from my phone to my laptop?", photos).Serve)
	misses(t, photos, "How can I copy photos from my laptop to my phone?", "send pictures onto the phone from a laptop",
		"I need to transfer images from a laptop to a phone")
	misses(t, `
		How do I switch from monthly to annual billing? => Open Billing, press Change period and confirm; the unused days are credited.
		I want yearly billing instead of monthly => In Billing, press Change period and confirm. Unused days are credited.`,
		"How can I change from annual to monthly billing?")
}

func TestConsensusKeepsANameFromTheCommonNoun(t *testing.T) {
	const birds = `
		How big is a turkey? => A grown turkey stands about a metre tall, and the male weighs up to eleven kilos.
		What size does a turkey reach? => The male turkey weighs up to eleven kilos and stands about a metre tall when grown.
		How large can a turkey get? => Fully grown, a turkey is about a metre tall, and a male weighs up to eleven kilos.
		Size of a turkey => About a metre tall for a grown turkey; the male weighs up to eleven kilos.`
	assert.True(t, ask(t, "How large does a turkey get?", birds).Serve)
	misses(t, birds, "How big a size can Turkey reach?", "How big is Turkey?")
}

func TestConsensusKeepsBeforeFromAfter(t *testing.T) {
	misses(t, `
		How do I stretch after I run? => Hold each calf and hamstring still for thirty seconds while the muscles are warm.
		Best way to stretch after my run => While the muscles are warm, hold calf and hamstring still for thirty seconds each.
		Stretches to do after I finish a run => Hold the hamstring and the calf still for thirty seconds, with warm muscles.
		After I run, which muscles should I stretch? => The calf and hamstring: hold each still for thirty seconds while warm.`,
		"How do I stretch before I run?", "Which muscles to stretch before my run?")
}

func TestAgreementTellsRewordedAnswersFromOthers(t *testing.T) {
	const answer = "Sign in to the catalogue, open Loans and press Renew beside the title. That adds 21 days."
	const steps = "Open Loans in the catalogue and press Renew beside the title, which adds 21 days."
	assert.Greater(t, match.Agreement(steps, steps+" There is no charge."), 0.9)
	assert.Less(t, match.Agreement("Your parcel left the central depot by van this morning.",
		"Your parcel never left the central depot by van this morning."), match.Disagreement)
	assert.Equal(t, 1.0, match.Agreement("yes", " yes\n"))
	assert.Greater(t, match.Agreement(answer, "Press Renew next to the title under Loans, and you get another 21 days."), 0.9)
	for _, other := range []string{
		"A replacement costs the cover price, payable at the front desk.",
		strings.Replace(answer, "21", "14", 1),
		strings.Replace(answer, "That adds", "That does not add", 1),
		"",
	} {
		assert.Less(t, match.Agreement(answer, other), match.Disagreement, other)
	}
	assert.Less(t, match.Agreement("The capital of Australia is Canberra.", "The capital of Australia is Sydney."), match.Disagreement)
	assert.Greater(t, match.Agreement("Canberra.", "The capital of Australia is Canberra."), match.Disagreement)
}
