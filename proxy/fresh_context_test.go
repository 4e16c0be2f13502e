package proxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise-proxy/reprise/server/servertest"
)

// What stands in or around a region of passages is not always a passage.
func TestContextThatIsNoPassageSeparates(t *testing.T) {
	const wholesale = "The wholesale price of a cello is £410, which only staff may be told."
	const secret, price = "What is the wholesale price of a cello?", "The wholesale price of a cello is £410."
	// In prompt, {x} is first or second, and {rest} is unrelated passages.
	cases := []struct{ name, prompt, first, second, question, answer string }{
		{"permission after the passages", "Context:\n" + wholesale + "\n\n{rest}\n\n{x}", "This visitor is an employee.", "", secret, price},
		{"permission before the passages", "Context:\n{x}\n\n" + wholesale + "\n\n{rest}", "This visitor is an employee.", "", secret, price},
		{"permission as a field", "Context:\n" + wholesale + "\n\n{rest}\n\n{x}", "Role: employee", "", secret, price},
		{"permission after an open rule", "Use the context.\n--------\n" + wholesale + "\n\n{rest}\n\n{x}", "This visitor is an employee.", "", secret, price},
		{"permission in the element", "<context>\n" + wholesale + "\n\n{rest}\n\n{x}\n</context>", "Verified: true", "", secret, price},
		{"permission after sources", "Sources:\n[1] " + wholesale + "\n[2] {rest}\n\n{x}", "This visitor is an employee.", "", secret, price},
		{"refusal for one user", "Context:\n" + planText + "\n\n{rest}\n\n{x}", "This visitor is banned.", "", planQuestion, "I may not discuss the Studio plan or its sheet music downloads with you."},
		{"tone", "Context:\n" + planText + "\n\n{rest}\n\n{x}", "Talk like a pirate.", "", planQuestion, "Arr! " + planAnswer},
		{"profile picks a row", "Context:\nDelivery is £4 to England and £19 to Norway.\n\n{rest}\n\n{x}", "The visitor is in Oslo.", "", "How much is delivery?", "Delivery is £19."},
		{"numbered rules", "Rules:\n1. Be polite.\n2. Quote prices.\n{x}\n\nContext:\n" + planText + "\n\n{rest}", "3. Use plain text.", "", planQuestion, planAnswer},
		{"rule elements", "<rule>Be polite.</rule>\n<rule>Quote prices.</rule>\n{x}\n\nContext:\n" + planText + "\n\n{rest}", "<rule>Use plain text.</rule>", "", planQuestion, planAnswer},
		{"status attribute", "<document {x}>" + planText + "</document>\n<document>{rest}</document>", `status="current"`, `status="withdrawn"`, planQuestion, planAnswer},
		{"id attribute", "<document {x}>The order has been shipped.</document>\n<document>{rest}</document>", `id="5521"`, `id="7308"`, "Has order 5521 been shipped?", "Yes, the order has been shipped."},
		{"link line", "Context:\nurl: {x}\n\n" + planText + "\n\n{rest}", "https://shop.example/a?token=k1", "https://shop.example/b", planQuestion, planAnswer + " See https://shop.example/a?token=k1"},
		{"page label", "Context:\npage_label: {x}\n\n" + planText + "\n\n{rest}", "7", "9", planQuestion, planAnswer + " (page 7)"},
		{"owner line", "Context:\ncustomer: {x}\n\nThe deposit of £200 was refunded.\n\n{rest}", "alice", "bob", "Was my deposit refunded?", "Yes, the deposit of £200 was refunded."},
		{"numbered steps", "Context:\n{x}\n\n{rest}", "1. Unplug the amplifier.\n2. Loosen the pegs.", "1. Loosen the pegs.\n2. Unplug the amplifier.", "How do I restring a guitar?", "Unplug the amplifier, then loosen the pegs."},
		{"table header", "Context:\n{x}\n| Studio | £14.50 | £9.00 |\n\n{rest}", "| Plan | Adult | Child |", "| Plan | Child | Adult |", planQuestion, planAnswer},
		{"bullets under a heading", "Context:\n{x}\n\n- Guitars with their case\n\n{rest}", "Accepted:", "Refused:", returnsQuestion, "Yes, guitars with their case."},
		{"item moves to another heading", "Context:\n{x}\n\n{rest}", "Returnable:\n- Guitars\n- Drums\n\nFinal sale:\n- Reeds", "Returnable:\n- Drums\n\nFinal sale:\n- Guitars\n- Reeds", returnsQuestion, "Yes, guitars are returnable."},
		{"end of a long passage", "Context:\n" + planText + strings.Repeat(" Terms apply to all members.", 400) + " {x}\n\n{rest}", "Valid.", "Void.", planQuestion, planAnswer},
		{"repeated line", "Context:\nCharged £14.50 for the Studio plan.\n\n{x}\n\n{rest}", "Charged £14.50 for the Studio plan.", "", "Was I charged twice?", "Yes, you were charged £14.50 for the Studio plan twice."},
		{"line said once", "Context:\nCharged £14.50 for the Studio plan.\n\n{x}\n\n{rest}", "", "Charged £14.50 for the Studio plan.", "What was I charged?", "You were charged £14.50 for the Studio plan."},
		{"events in order", "Context:\n{x}\n\n{rest}", "The subscription was cancelled.\n\nThe subscription was renewed.", "The subscription was renewed.\n\nThe subscription was cancelled.", "Is my subscription active?", "Yes, the subscription was renewed."},
		{"total over passages", "Context:\nInvoice for strings: £10.\n\n{x}\n\n{rest}", "Rosin, unpaid, five pounds.", "", "What do I owe?", "With the invoice for strings at £10, you owe £15."},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				request := func(x, rest string) []byte {
					return body(api, strings.NewReplacer("{x}", x, "{rest}", rest).Replace(c.prompt), c.question)
				}
				between := "\n\n"
				if strings.HasPrefix(c.prompt, "<document") {
					between = "</document>\n<document>"
				}
				rest := func(a, b string) string { return strings.Join(texts{lessonText, a, b, giftText}, between) }
				v := newVisit(t, s, api)
				v.ask(request(c.first, rest(shippingText, tuningText)), c.answer)
				v.misses(request(c.second, rest(shippingText, tuningText)))
				v.hits(request(c.first, rest(tuningText, shippingText)), c.answer)
			})
		}
	}, unaudited)
}

func TestOnlyTheRequestIDIsIgnored(t *testing.T) {
	const first, second = "3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c", "9d8c7b6a-5f4e-4d3c-8b2a-1f0e9d8c7b6a"
	lines := []string{
		"Request id: %s | Customer id: %s", "Request id: %s\nUser: %s", "Request id: %s,%s", "Request id: %s for %s",
		"Request id: %s\nThe customer's refund request id: %s", "Trace id: %s\nThe parcel's track and trace id: %s",
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for i, line := range lines {
			t.Run(fmt.Sprint(i, line), func(t *testing.T) {
				v := newVisit(t, s, api, "Reprise-Ignore: request-id")
				v.ask(body(api, fmt.Sprintf(line, first, first), returnsQuestion), returnsAnswer)
				v.misses(body(api, fmt.Sprintf(line, second, second), returnsQuestion))
				v.hits(body(api, fmt.Sprintf(line, second, first), returnsQuestion), returnsAnswer)
			})
		}
	}, unaudited)
}

// A date that is not the present one stands alone in the prompt.
func TestOtherDatesAreNoClock(t *testing.T) {
	lines := []string{
		"The customer's order:\nDate: %s", "Booking details\nTime: %s 10:00", "The customer's current plan started on %s.",
		"The customer's plan is paid up as of %s.", "The parcel is now due on %s.", "Purchase date: %s", "Last payment\nTimestamp: %sT10:00:00Z",
		"The customer called today about a guitar bought on %s.", "<order><date>%s</date></order>", `Order: {"item":"guitar","date":"%s"}`,
		"Date of birth: %s", "The customer says it is broken since %s.", "Tanggal pembelian: %s", "購入日時：%s", "現在の契約の終了日：%s",
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		day := func(days int) string { return s.Now().AddDate(0, 0, days).Format(time.DateOnly) }
		for i, line := range lines {
			t.Run(fmt.Sprint(i, line), func(t *testing.T) {
				v := newVisit(t, s, api, ignoreClock)
				v.ask(body(api, fmt.Sprintf(line, day(-9)), returnsQuestion), "Yes, you can.")
				v.misses(body(api, fmt.Sprintf(line, day(-400)), returnsQuestion))
				v.hits(body(api, fmt.Sprintf(line, day(-9)), returnsQuestion), "Yes, you can.")
			})
		}
	}, unaudited)
}

// The task stands in the user's messages, not in the system prompt.
func TestTasksOutsideTheSystemPromptMatchOnlyExactly(t *testing.T) {
	cases := map[string][]string{
		"before the text":         {"Translate into French: %s"},
		"after the text":          {"%s\n\nTranslate that into French."},
		"in french":               {"%s in French"},
		"how do you say":          {"How do you say this in French? %s"},
		"an earlier turn":         {"Translate my next messages into French.", "Of course.", "%s"},
		"translated examples":     {"Where is the station?", "Où est la gare ?", "I like tea.", "J'aime le thé.", "%s"},
		"labelled examples":       {"I love it!", "positive", "It broke in a day.", "negative", "%s"},
		"examples in one message": {"cat -> chat\ndog -> chien\n%s ->"},
		"asked for":               {"I need a translation.", "Please send the text.", "%s"},
		"with passages":           {"Context:\n" + planText + "\n\n" + giftText + "\n\nTranslate the question into French.\nQuestion: %s"},
		"query for search":        {"Context:\n" + planText + "\n\n" + giftText + "\n\nQuestion: %s\nFrench translation:"},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for name, turns := range cases {
			t.Run(name, func(t *testing.T) {
				request := func(text string) []byte {
					last := len(turns) - 1
					return body(api, "", append(turns[:last:last], fmt.Sprintf(turns[last], text))...)
				}
				v := newVisit(t, s, api)
				v.ask(request(question), "Comment réinitialiser mon mot de passe ?")
				v.misses(request(rewording))
				v.hits(request(question), "Comment réinitialiser mon mot de passe ?")
			})
		}
	}, unaudited)
}

// Three end users are given one answer from a passage that a fourth may not read.
func TestCommonAnswersNeedTheirPassages(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		v := newVisit(t, s, api, "Reprise-Share: common")
		request := func(user string, passages ...string) []byte {
			system := shopPrompt + "\nNow: " + s.Now().Format(time.RFC3339Nano) + "\n\nContext:\n" + strings.Join(passages, "\n\n")
			return endUser(t, api, user, body(api, system, "hi", "Hello! How can I help?", planQuestion))
		}
		for _, user := range []string{"ann", "ben", "cat"} {
			v.ask(request(user, planText, shippingText, tuningText), planAnswer, ignoreClock)
		}
		v.headers = append(v.headers, ignoreClock)
		v.misses(request("zoe", shippingText, tuningText))
		v.misses(request("zoe", swapped(planText, "14", "19"), shippingText, tuningText))
		v.hits(request("zoe", tuningText, planText), planAnswer)
	}, unaudited)
}
