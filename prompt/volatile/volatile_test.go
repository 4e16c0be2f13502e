package volatile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/prompt/volatile"
)

var (
	monday   = time.Date(2027, 1, 4, 9, 41, 7, 123456000, time.UTC)
	saturday = time.Date(2028, 5, 27, 23, 5, 59, 654321000, time.UTC)

	layouts = []string{
		time.RFC3339, time.RFC3339Nano, time.DateTime, time.DateOnly, time.TimeOnly, time.Kitchen, time.ANSIC, time.UnixDate, time.RFC1123,
		"2006-01-02 15:04:05.000000", "Monday, January 2, 2006", "Monday 2 January 2006 at 15:04", "January 2, 2006, 3:04 PM MST",
		"02/01/2006 15:04", "1/2/2006, 3:04:05 PM", "3:04 pm on Monday", "2 Jan 2006", "3:04\u202fPM", "2006年1月2日 15時04分", "2006-01-02T15:04:05-07:00",
	}
)

func masksAlike(template, layout string) bool {
	a, _ := volatile.Mask(strings.ReplaceAll(template, "@", monday.Format(layout)), volatile.Clock)
	b, _ := volatile.Mask(strings.ReplaceAll(template, "@", saturday.Format(layout)), volatile.Clock)
	return a == b
}

func TestAClockIsMaskedInAnyOrdinaryWording(t *testing.T) {
	for _, template := range []string{
		"Current time: @\nBe brief.", "Be brief. Today is @.", "The current date and time is @, so be brief.", "It is @. Be brief.",
		"You work for Acme, it's currently @ and you are brief.", "Now: @ | Customer: Bob", "Be brief.\nDate: @", "As of @, you work for Acme.",
		"You are Acme's assistant (today's date is @) and you are brief.", "The user's local time is @.", "The time in New York is @.",
		"You are Acme's assistant speaking with a customer on @, so be polite.", "This conversation started at @.", "[@] Be brief.",
		"Be brief.\n\n@", "<current_time>@</current_time>", `{"now": "@", "plan": "free"}`, "## Current date\n@\n\n## Rules",
		"Help the customer, bearing in mind that it is now @ in London.", "For reference, the time is @.", "@ is the current time.",
		"You answer for Acme and the date is @ today.", "Waktu saat ini: @.", "Hari ini adalah @.", "現在の日時は@です。", "あなたはサポート担当です。今日は@です。",
	} {
		for _, layout := range layouts {
			assert.True(t, masksAlike(template, layout), "%s with %s", template, layout)
		}
	}
	assert.True(t, masksAlike("@", "Today is Monday, and the time is 15:04."))
	assert.True(t, masksAlike("@", "Sekarang pukul 15.04 WIB."))
	assert.True(t, masksAlike("@", "Today is 2006-01-02.\nTime: 15:04"))
}

func TestOtherDatesAreKept(t *testing.T) {
	for _, template := range []string{
		"The offer ends on @.", "Delivery date: @", "Date of birth: @", "Your delivery date is now @.", "The deadline is today, @.",
		"Last login: @", "Today's offer ends at @.", "We are now open until @.", "The current plan expires @.", "Order 7 was placed at @.",
		"Today is 2027-01-04. The customer joined on @.", "Now: 2027-01-04 | Renewal: @", "Today is 2027-01-04 and the sale ends @.",
		"Today is Monday.\n\nOrder 7\nItem: kettle\nDate: @", "The member signed up on\n@", "Membership start, local time: @", "The member wrote: today is @ and I have joined",
		"Closing time: @", "The order:\nDate: @", "<order><date>@</date></order>", "Hours\nToday: 08:00 to @", "Events:\n@\nA concert in the park.",
	} {
		for _, layout := range []string{time.DateTime, "15:04", "2 January 2006"} {
			assert.False(t, masksAlike(template, layout), "%s with %s", template, layout)
		}
	}
}

func TestNamesAndNumbersAreNoClock(t *testing.T) {
	for _, text := range []string{"You are speaking with April.", "Current user: 1712345678", "Was: 12.99\nNow: 9.99", "Now: 1999", "You are helping customer 2024."} {
		_, values := volatile.Mask(text, volatile.Clock)
		assert.Empty(t, values, text)
	}
	_, values := volatile.Mask("Now: 2027-01-04, customer: 1712345678", volatile.Clock)
	assert.Len(t, values, 1)
}

func TestOnlyTheValueIsMasked(t *testing.T) {
	alice, values := volatile.Mask("Now: 2027-01-04 09:41 | Customer: Alice", volatile.Clock|volatile.RequestID)
	bob, _ := volatile.Mask("Now: 2027-01-04 09:41 | Customer: Bob", volatile.Clock|volatile.RequestID)
	assert.NotEqual(t, alice, bob)
	assert.Len(t, values, 2)
}

func TestRequestIDs(t *testing.T) {
	mask := func(template, id string) string {
		masked, _ := volatile.Mask(strings.ReplaceAll(template, "@", id), volatile.RequestID)
		return masked
	}
	for _, template := range []string{"Request ID: @", "request_id=@ be brief", `{"traceId": "@"}`, "Your correlation id is @.", "<request-id>@</request-id>"} {
		assert.Equal(t, mask(template, "req_7f3a9"), mask(template, "0b9d6c1e-52aa-4c07-9d3e-1f2a3b4c5d6e"), template)
	}
	for _, template := range []string{"Customer ID: @", "Refund request id: @", "Order id @", "Request ID: 1234 for account @", "Now: @"} {
		assert.NotEqual(t, mask(template, "2027"), mask(template, "2028"), template)
	}
}

func TestAnswersThatAValueShaped(t *testing.T) {
	const prompt = "Today is Monday, 4 January 2027, 09:41. Request ID: 7f3a9c21-aa. Lines open at 08:00."
	rest, values := volatile.Mask(prompt, volatile.Clock|volatile.RequestID)
	shaped := func(question, answer string) bool {
		return volatile.Shaped(values, question, answer, rest)
	}
	for question, answer := range map[string]string{
		"Hello":                      "Good morning! How can I help?",
		"Thanks":                     "You are most welcome, and do enjoy the rest of your Wednesday!",
		"Is it lunchtime?":           "No, not for a while.",
		"And the one after?":         "Tuesday.",
		"Any news?":                  "Nothing new as of 09:41.",
		"When will my card arrive?":  "If you order it straight away, it should reach you by Thursday.",
		"Cancel my plan":             "Done. It ends on 4 February.",
		"Can I still call you?":      "Yes, you can.",
		"I want to complain":         "Please quote 7F3A9C21 when you write to us.",
		"Write a copyright line":     "© 2027 Acme",
		"Is the branch busy?":        "It is usually quiet on a Monday.",
		"Is anyone available there?": "Nobody is at the desk at the moment, so please leave us a message.",
	} {
		assert.True(t, shaped(question, answer), answer)
	}
	for question, answer := range map[string]string{
		"How do I call you?":       "Our lines open at 08:00.",
		"Which rate applies?":      "At weekends, Friday's closing rate applies.",
		"How long does it take?":   "A refund takes 5 to 10 business days once the shop has issued it.",
		"What does Premium cost?":  "It costs £9.99 a month, and you may cancel at any time.",
		"I lost my card today, eh": "Freeze it under Cards, and then report it as lost or stolen.",
	} {
		assert.False(t, shaped(question, answer), answer)
	}
}

func TestAVerdictMayCompareTheClockWithAnotherDate(t *testing.T) {
	const answer = "Yes, and you will get all of your money back within a week of posting it."
	for prompt, want := range map[string]bool{"Today is 2027-01-04. The order dates from 20 December.": true, "Today is 2027-01-04.": false, "Date: 2027-01-04": true} {
		rest, values := volatile.Mask(prompt, volatile.Clock)
		assert.Equal(t, want, volatile.Shaped(values, "Can I send it back?", answer, rest), prompt)
	}
}

func TestQuestionsAboutAValue(t *testing.T) {
	for _, question := range []string{"What time is it?", "what's today's date", "Are you open?", "Can I return what I bought on 3 May?", "Jam berapa sekarang?", "今何時ですか"} {
		assert.Equal(t, volatile.Clock, volatile.Matter(question), question)
	}
	assert.Equal(t, volatile.RequestID, volatile.Matter("What is my request ID?"))
	assert.Zero(t, volatile.Matter("How much time does a refund take?"))
}

func TestKindsAreReadFromAList(t *testing.T) {
	var kinds volatile.Kinds
	require.NoError(t, kinds.UnmarshalText([]byte("Clock, request-id")))
	assert.Equal(t, volatile.Clock|volatile.RequestID, kinds)
	require.NoError(t, kinds.UnmarshalText([]byte("none")))
	assert.Zero(t, kinds)
	assert.ErrorContains(t, kinds.UnmarshalText([]byte("clock,date")), `"date"`)
}

func BenchmarkFigures(b *testing.B) {
	for name, figure := range map[string]string{"table": "12 3.5 1,200 47 ", "dates": "2027-01-04 09:41 ", "times": "9:41 "} {
		text := strings.Repeat(figure, 98<<10/len(figure))
		b.Run(name+"/Matter", func(b *testing.B) {
			for b.Loop() {
				volatile.Matter(text)
			}
		})
		b.Run(name+"/Mask", func(b *testing.B) {
			for b.Loop() {
				volatile.Mask(text, volatile.Clock)
			}
		})
	}
}
